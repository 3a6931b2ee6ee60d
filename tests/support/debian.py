"""Debian's packages for another CPU, to run under QEMU. Fetching them needs root."""

import shutil

import demo


def unpack(root, architecture, release, packages):
    """Makes `root` if it is missing. Packages are only unpacked: their scripts could not run."""
    if root.exists():
        return
    download, unpacked = root.with_name("download"), root.with_name("unpacked")
    shutil.rmtree(root.parent, ignore_errors=True)
    root.parent.mkdir(parents=True)
    options = [f"--arch={architecture}", "--variant=minbase", "--download-only"]
    options += ["--include=" + ",".join(packages.split())]
    demo.output_of("debootstrap", *options, release, download)
    for package in (download / "var/cache/apt/archives").glob("*.deb"):
        demo.output_of("dpkg-deb", "--extract", package, unpacked)
    unpacked.rename(root)
    shutil.rmtree(download)
