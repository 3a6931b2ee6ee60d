// The math functions of the numeric contract. They are built from correctly rounded steps, so their
// bits are the same everywhere. Float32 error is at most 3 ULP and float64 error at most 2 ULP;
// special values follow IEEE 754. docs/math-functions.md has the algorithms and measured errors.
#pragma once

namespace samebit::numerics {

float exp(float x);
double exp(double x);

/// For x <= 0 or NaN only: +0 below -87, and otherwise exp(x).
float exp_nonpositive(float x);

float expm1(float x);
double expm1(double x);

float log(float x);
double log(double x);

float log1p(float x);
double log1p(double x);

float tanh(float x);
double tanh(double x);

float erf(float x);
double erf(double x);

float sigmoid(float x);
double sigmoid(double x);

/// pow(x, 2) is x * x. In float32, pow(x, 3) is the float64 product x * x * x, rounded.
float pow(float x, float y);
double pow(double x, double y);

float sin(float x);
double sin(double x);

float cos(float x);
double cos(double x);

}  // namespace samebit::numerics
