"""Explains why a part of ONNX Runtime's package cannot be imported."""

import sys


def explain(name: str) -> str:
    return (
        f"{name} is absent: this onnxruntime is samebit under that name, and only runs models. To "
        "have ONNX Runtime's tools too, `pip install --force-reinstall onnxruntime`, and run your "
        "program with `samebit exec --`."
    )


class _LastFinder:
    """Is asked only for what no other finder has."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        # A program that probes with importlib.util.find_spec must still get None.
        is_probe = sys._getframe(2).f_globals.get("__name__") == "importlib.util"
        if name.startswith("onnxruntime.") and not is_probe:
            raise ModuleNotFoundError(explain(name), name=name)


sys.meta_path.append(_LastFinder())
