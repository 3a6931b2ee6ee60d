"""Every Python under `samebit exec` runs this as it starts. Once it has imported onnxruntime,
samebit takes the place of that package's sessions.

It must load quickly, and in Pythons that are too old for samebit.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType

_FOLDER = os.path.dirname(os.path.abspath(__file__))


def _record(event: str, text: str) -> None:
    """As redirect/ledger.h does."""
    try:
        with open(os.environ["SAMEBIT_EXEC_LEDGER"], "a", errors="backslashreplace") as ledger:
            ledger.write(event + " ".join(text.splitlines()) + "\n")
    except (KeyError, OSError):
        pass  # The process has outlived `samebit exec`.


def _import_samebit() -> None:
    """This Python's own, or else the one that was installed with the executable."""
    import glob
    import importlib.machinery
    import importlib.util

    own = importlib.util.find_spec("samebit")
    if own is not None and own.origin is not None:  # A folder of that name has no origin.
        return
    prefix = glob.escape(os.path.normpath(os.path.join(_FOLDER, "..", "..", "..")))
    sites = glob.glob(prefix + "/lib*/python3*/*-packages") + glob.glob(prefix + "/python")
    spec = importlib.machinery.PathFinder.find_spec("samebit", sites)
    if spec is None or spec.loader is None:
        raise ImportError("the executable was installed without the Python package")
    sys.modules["samebit"] = module = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules["samebit"]
        raise


def _swap(onnxruntime: ModuleType) -> None:
    try:
        _import_samebit()
        from samebit._swap import swap
    except (ImportError, SyntaxError, TypeError) as error:
        fault = (
            f"{sys.executable} (Python {sys.version.split()[0]}) cannot import samebit: {error}. "
            "Install this release of samebit for that Python."
        )
        _record("f", fault)
        raise ImportError(f"under `samebit exec`, {fault}") from error
    swap(onnxruntime, _record)


class _Finder:
    """Finds onnxruntime as the others do, and adds a step to its loading."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != "onnxruntime":
            return None
        others = sys.meta_path[sys.meta_path.index(self) + 1 :]
        found = (x.find_spec(name, None) for x in others if hasattr(x, "find_spec"))
        spec = next(filter(None, found), None)
        if spec is not None and spec.origin is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_swap(module: ModuleType) -> None:
                if module.__name__ != name:  # One loader may serve all of an archive's modules.
                    execute(module)
                    return
                try:
                    execute(module)
                    _swap(module)
                finally:  # An import that fails leaves the program no ONNX Runtime either.
                    _record("p", str(os.getpid()))

            vars(spec.loader)["exec_module"] = execute_and_swap
        return spec


def _run_the_hidden_one() -> None:
    """This file comes first on the path, so Python has not run the environment's own."""
    import importlib.machinery

    folders = [folder for folder in sys.path if os.path.abspath(folder) != _FOLDER]
    spec = importlib.machinery.PathFinder.find_spec(__name__, folders)
    if spec is not None and spec.loader is not None:
        import importlib.util

        sys.modules[__name__] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


sys.meta_path.insert(0, _Finder())
_run_the_hidden_one()
