"""What `pip install` gives, in new environments outside the checkout."""

import ctypes
import json
import os
import shutil
import sys

import demo
import pytest


class Environment:
    def __init__(self, folder):
        self.folder = folder
        demo.output_of(sys.executable, "-m", "venv", folder / "venv")

    def run(self, program, *arguments):
        variables = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
        # pip builds a git URL in a temporary folder, and ccache should look past its name.
        variables |= {"TMPDIR": str(self.folder), "CCACHE_BASEDIR": str(self.folder)}
        program = self.folder / "venv" / "bin" / program
        return demo.output_of(program, *arguments, cwd=self.folder, env=variables)


def git_url(_folder):
    """The last commit, without any changes that are not yet committed."""
    return f"git+{demo.ROOT.as_uri()}"


def wheel(_folder):
    """`make dist-python` has built it from the source distribution, and repaired it."""
    (path,) = (demo.ROOT / "build" / "dist").glob("samebit-*manylinux*.whl")
    return path


@pytest.fixture(scope="module", params=[wheel, git_url])
def environment(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param.__name__)
    shutil.copytree(demo.ROOT / "examples", folder / "examples")
    environment = Environment(folder)
    environment.run("pip", "install", request.param(folder))
    return environment


def test_the_executable_runs_the_demo(environment):
    printed = environment.run("samebit", *demo.ARGUMENTS)
    assert demo.fingerprint_in(printed) == demo.promised_fingerprint()


def test_the_module_runs_the_demo(environment):
    printed = environment.run("python", "examples/digits/predict.py")
    assert demo.fingerprint_in(printed) == demo.promised_fingerprint()


def test_the_module_passes_its_selftest(environment):
    assert (
        environment.run("python", "-c", "import samebit; print(bool(samebit.selftest()))")
        == "True\n"
    )


def test_the_executable_names_the_c_library_that_came_with_it(environment):
    library = json.loads(environment.run("samebit", "info", "--json"))["ort_library"]
    assert library.startswith(str(environment.folder))
    assert ctypes.CDLL(library).OrtGetApiBase


def test_the_package_is_typed_and_holds_no_cxx_files(environment):
    files = environment.run("pip", "show", "--files", "samebit").split()
    assert {"samebit/py.typed", "samebit/_native.pyi"} <= set(files)
    assert [file for file in files if file.endswith((".a", ".cc", ".h", ".cmake"))] == []
