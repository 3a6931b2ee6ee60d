// a * b + c with one rounding, to nearest, for a CPU without the instruction. MinGW builds use it,
// because their C library's fma rounds more than once.
#pragma once

namespace samebit::numerics {

float software_fma(float a, float b, float c);

#ifdef __SIZEOF_INT128__
double software_fma(double a, double b, double c);
#endif

}  // namespace samebit::numerics
