"""The batch job in examples/ray, on a Ray of its own on this machine."""

import demo
import numpy as np
import pytest

import samebit


@pytest.mark.parametrize(("workers", "batch_size"), [(1, 500), (2, 7), (3, 64)])
def test_the_job_gives_the_bits_of_one_row_at_a_time(
    applications_python, workers, batch_size, tmp_path
):
    images = np.random.default_rng(0).uniform(0, 1, (300, 1, 8, 8)).astype(np.float32)
    np.save(tmp_path / "images.npy", images)
    session = samebit.InferenceSession(demo.MODEL)
    rows = [session.run(None, {"image": image[np.newaxis]}) for image in images]
    expected = samebit.fingerprint([np.concatenate(column) for column in zip(*rows, strict=True)])

    options = [f"--workers={workers}", f"--batch-size={batch_size}", "--address=local"]
    script = "examples/ray/batch_inference.py"
    printed = demo.output_of(
        applications_python, script, demo.MODEL, tmp_path / "images.npy", *options
    )
    assert demo.fingerprint_in(printed) == expected
