"""Where the headers come from when there is no conda. A folder of archives stands in for GitHub."""

import hashlib
import re
import shutil
import subprocess
import tarfile

import demo
import pytest

SCRIPT = demo.ROOT / "cmake" / "dependencies.cmake"


@pytest.fixture(scope="module")
def complete(tmp_path_factory):
    folder = tmp_path_factory.mktemp("complete")
    demo.output_of("cmake", f"-DDESTINATION={folder}", "-P", SCRIPT)
    return folder


@pytest.fixture
def without_fmt(complete, tmp_path):
    return shutil.copytree(complete, tmp_path / "deps", ignore=shutil.ignore_patterns("fmt"))


def gather(destination, *installed, script=SCRIPT):
    settings = {
        "DESTINATION": destination,
        "SAMEBIT_PREFIXES": ";".join(map(str, installed)),
        "SAMEBIT_CONDA": "false",
        "SAMEBIT_GITHUB_URL": destination.with_name("github").as_uri(),
    }
    definitions = [f"-D{name}={value}" for name, value in settings.items()]
    return subprocess.run(["cmake", *definitions, "-P", script], capture_output=True, text=True)


def test_an_installed_package_is_taken_only_at_a_fit_version(complete, without_fmt, tmp_path):
    old = tmp_path / "old" / "include" / "fmt" / "base.h"
    old.parent.mkdir(parents=True)
    old.write_text("#define FMT_VERSION 110200\n")
    assert gather(without_fmt, tmp_path / "old", complete).returncode == 0
    assert (without_fmt / "include" / "fmt" / "format.h").exists()


def publish_fmt(complete, tmp_path):
    path = tmp_path / "github" / "fmtlib" / "fmt" / "archive" / "12.2.0.tar.gz"
    path.parent.mkdir(parents=True)
    with tarfile.open(path, "w:gz") as archive:
        archive.add(complete / "include" / "fmt", "fmt-12.2.0/include/fmt")
    return hashlib.sha256(path.read_bytes()).hexdigest()


def test_a_release_archive_with_the_pinned_checksum_is_used(complete, without_fmt, tmp_path):
    checksum = publish_fmt(complete, tmp_path)
    script = shutil.copytree(SCRIPT.parent, tmp_path / "cmake") / SCRIPT.name
    script.write_text(re.sub(r"(fmtlib/\S+\s+)\w{64}", rf"\g<1>{checksum}", script.read_text()))
    assert gather(without_fmt, script=script).returncode == 0
    assert (without_fmt / "include" / "fmt" / "format.h").exists()
    assert [entry.name for entry in without_fmt.iterdir()] == ["include"]


def test_an_archive_with_another_checksum_is_refused(complete, without_fmt, tmp_path):
    checksum = publish_fmt(complete, tmp_path)
    result = gather(without_fmt)
    assert result.returncode != 0
    assert f"has the SHA-256 {checksum}" in " ".join(result.stderr.split())
    assert not (without_fmt / "include" / "fmt").exists()


def test_failure_says_what_to_install(without_fmt):
    result = gather(without_fmt)
    assert result.returncode != 0
    assert "fmt 12.2.0" in " ".join(result.stderr.split())
