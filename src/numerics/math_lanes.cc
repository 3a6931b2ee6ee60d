// The functions of math_lanes.h, for one number at a time.
#include "numerics/math_lanes.h"

#include "numerics/math.h"

namespace samebit::numerics {

float exp(float x) {
  return exp_lanes<ScalarLanes>(x);
}

float exp_nonpositive(float x) {
  return exp_nonpositive_lanes<ScalarLanes>(x);
}

float sigmoid(float x) {
  return sigmoid_lanes<ScalarLanes>(x);
}

float tanh(float x) {
  return tanh_lanes<ScalarLanes>(x);
}

float erf(float x) {
  return erf_lanes<ScalarLanes>(x);
}

}  // namespace samebit::numerics
