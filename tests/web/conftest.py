import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
import web_hosts


@dataclass(frozen=True)
class Configuration:
    host: str
    target: str
    threads: int

    def call(self, site, function, **job):
        """Calls a function of bits.mjs, and checks that this module and these threads ran it."""
        job |= {"threads": self.threads, "simd": "fixed" if self.target == "wasm" else True}
        result = site.call(self.host, "tests/bits.mjs", function, job)
        assert (result["target"], result["threads"]) == (self.target, self.threads)
        return result


CONFIGURATIONS = [
    Configuration(host, target, threads)
    for host in ("node", "chromium")
    for target in ("wasm_fma", "wasm")
    for threads in (1, 2)
]


@pytest.fixture(params=CONFIGURATIONS, ids=lambda x: f"{x.host}-{x.target}-{x.threads}")
def configuration(request):
    return request.param


@pytest.fixture
def site(tmp_path):
    (tmp_path / "site").mkdir()
    return web_hosts.Site(tmp_path / "site")


@pytest.fixture(scope="session")
def new_project(tmp_path_factory):
    """Copies a project to a place outside the checkout, and installs the packed package there."""
    packed = tmp_path_factory.mktemp("packed")
    web_hosts.npm(packed, "pack", "--silent", str(web_hosts.PACKAGE))
    [archive] = packed.iterdir()

    def make(name):
        folder = tmp_path_factory.mktemp(name)
        shutil.copytree(Path(__file__).parent / name, folder, dirs_exist_ok=True)
        shutil.copyfile(archive, folder / "samebit.tgz")
        web_hosts.npm(folder, "install", "--ignore-scripts", "--no-audit", "--no-fund")
        return folder

    return make
