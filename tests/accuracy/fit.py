"""Fits the polynomials of src/numerics/math_lanes.h and prints them as hexadecimal floats.

Each fit minimises the worst error of the finished function, in float32 ULP, by Lawson's
reweighted least squares. Coefficients are rounded to float32 one at a time, lowest first, and the
rest are fitted again to absorb that rounding. The header is the authority: another LAPACK may
move a last digit here.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

POINTS = 1500
ITERATIONS = 400
HALF_LN2 = 1.0001 * math.log(2) / 2


@dataclass(frozen=True)
class Problem:
    """Asks for p with |p(x) - target| * weight small, whose lowest coefficients are `fixed`."""

    name: str
    x: Array
    target: Array
    weight: Array
    degree: int
    fixed: tuple[float, ...]


def ulp(values: Array) -> Array:
    return np.ldexp(1.0, np.frexp(values)[1] - 24)


def minimax(basis: Array, target: Array) -> Array:
    scale = np.abs(basis).max(axis=0)
    emphasis = np.ones(len(target))
    for _ in range(ITERATIONS):
        root = np.sqrt(emphasis)
        solution = np.linalg.lstsq(basis / scale * root[:, None], target * root)[0] / scale
        emphasis *= np.abs(basis @ solution - target)
        emphasis = emphasis / emphasis.max() + 1e-12
    return np.asarray(solution, dtype=np.float64)


def fit(problem: Problem) -> tuple[list[float], float]:
    """Returns the coefficients, lowest first, and their worst weighted error."""
    basis = np.vander(problem.x, problem.degree + 1, increasing=True) * problem.weight[:, None]
    target = problem.target * problem.weight
    coefficients = list(problem.fixed)
    while (known := len(coefficients)) <= problem.degree:
        rest = minimax(basis[:, known:], target - basis[:, :known] @ coefficients)
        coefficients.append(float(np.float32(rest[0])))
    return coefficients, float(np.abs(basis @ coefficients - target).max())


def exp_problem(name: str, degree: int, fixed: tuple[float, ...]) -> Problem:
    """p(r) = exp(r)."""
    r = np.linspace(-HALF_LN2, HALF_LN2, POINTS)
    return Problem(name, r, np.exp(r), 1 / ulp(np.exp(r)), degree, fixed)


def tanh_problem() -> Problem:
    """r p(r) = exp(-2 r) - 1."""
    r = np.linspace(-HALF_LN2 / 2, HALF_LN2 / 2, POINTS)
    target = np.expm1(-2 * r) / r
    return Problem("tanh", r, target, 2.0**24 / np.abs(target), 5, (-2.0,))


def erf_problem() -> Problem:
    """w - w^2 / 4 = erf(a), where w = a + a p(a); that is, 1 - w / 2 = sqrt(erfc(a))."""
    a = np.linspace(1e-3, 4, POINTS)
    erf = np.array([math.erf(value) for value in a])
    root = np.sqrt([math.erfc(value) for value in a])
    # The 1e-4 stands for the second-order term, which takes over as the root vanishes.
    weight = a * (root + 1e-4) * 2.0**24 / erf
    root[-1] = 0  # The last point serves every larger argument, so it must round to 1.
    return Problem("erf", a, 2 * (1 - root) / a - 1, weight, 11, ())


def main() -> None:
    problems = [
        exp_problem("exp", 5, (1.0,)),
        exp_problem("sigmoid", 6, (1.0, 1.0)),
        tanh_problem(),
        erf_problem(),
    ]
    for problem in problems:
        coefficients, error = fit(problem)
        print(f"{problem.name}: {error:.2f} ULP before evaluation rounds, highest power first")
        for coefficient in reversed(coefficients):
            mantissa, exponent = coefficient.hex().split("p")
            print(f"  {mantissa.rstrip('0').rstrip('.')}p{exponent}f")


if __name__ == "__main__":
    main()
