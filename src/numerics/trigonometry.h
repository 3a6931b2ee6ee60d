// tan, the hyperbolic functions and the inverse functions, with the guarantees that math.h states.
// Each float32 result is the float64 one, rounded.
#pragma once

namespace samebit::numerics {

float tan(float x);
double tan(double x);

float asin(float x);
double asin(double x);

float acos(float x);
double acos(double x);

float atan(float x);
double atan(double x);

float sinh(float x);
double sinh(double x);

float cosh(float x);
double cosh(double x);

float asinh(float x);
double asinh(double x);

float acosh(float x);
double acosh(double x);

float atanh(float x);
double atanh(double x);

}  // namespace samebit::numerics
