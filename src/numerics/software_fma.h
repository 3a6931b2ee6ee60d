// a * b + c with one rounding, to nearest, for a CPU and a C library that both lack it.
#pragma once

namespace samebit::numerics {

float software_fma(float a, float b, float c);

#ifdef __SIZEOF_INT128__
double software_fma(double a, double b, double c);
#endif

}  // namespace samebit::numerics
