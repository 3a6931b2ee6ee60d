"""Whether this build gives the standard bits on this machine."""

from dataclasses import dataclass

from samebit import _native


@dataclass(frozen=True)
class SelftestResult:
    """One family of generated models, on one CPU target or on "reference"."""

    family: str
    kernel: str
    target: str
    fingerprint: str
    expected: str


@dataclass(frozen=True)
class Selftest:
    """True if every result has the standard fingerprint."""

    results: list[SelftestResult]

    @property
    def failures(self) -> list[SelftestResult]:
        return [result for result in self.results if result.fingerprint != result.expected]

    def __bool__(self) -> bool:
        return not self.failures

    def __repr__(self) -> str:
        return f"Selftest({len(self.results)} results, failures={self.failures})"


def selftest() -> Selftest:
    """Runs generated models through every family of operators and every kernel of this CPU."""
    return Selftest([SelftestResult(*row) for row in _native.selftest()])
