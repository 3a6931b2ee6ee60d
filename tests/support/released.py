"""The fingerprints that release 0.1.0 gave, and the corrections that later releases have made."""

import demo

FOLDER = demo.ROOT / "tests" / "release" / "fingerprints"
RECORDS = ["selftest", "onnx-1.22.0", "onnx-1.24.0", "models"]


def read(name):
    """A file's fingerprints, by the names of their cases."""
    lines = (FOLDER / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    rows = [line.split() for line in lines if line and not line.startswith("#")]
    fingerprints = dict(rows)
    assert len(fingerprints) == len(rows), f"{name}.txt lists a case twice"
    return fingerprints


def expected(record):
    """What each case of a record has to give now."""
    corrections = read("corrections")
    return {
        case: corrections.get(f"{record}/{case}", fingerprint)
        for case, fingerprint in read(record).items()
    }


def assert_unchanged(record, actual):
    """Fails with the cases that differ, as lines in the form of corrections.txt."""
    wanted = expected(record)
    changed = [f"{record}/{case} {actual[case]}" for case in actual if actual[case] != wanted[case]]
    assert not changed, "these cases have other bits now:\n" + "\n".join(changed)
