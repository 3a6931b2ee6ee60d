"""One Java program on ONNX Runtime's own jar, on this x86-64 machine and on an emulated AArch64."""

import os
from pathlib import Path

import debian
import demo
import numpy as np
import programs

import samebit
from zoo import models, variants

ROOT = demo.ROOT / "build" / "clients" / "arm-java" / "root"


def java_for_arm():
    demo.output_of(
        demo.ROOT / "tools/require.sh", "debootstrap=debootstrap", "qemu-aarch64=qemu-user"
    )
    debian.unpack(ROOT, "arm64", "bookworm", "openjdk-17-jre-headless")
    home = ROOT / "usr/lib/jvm/java-17-openjdk-arm64"
    for link in home.rglob("*"):
        # These lead to the settings in /etc, which must be those of the root.
        if link.is_symlink() and (target := os.readlink(link)).startswith("/etc/"):
            link.unlink()
            link.symlink_to(ROOT / Path(target).relative_to("/"))
    return [
        "qemu-aarch64",
        "-cpu",
        "cortex-a76",
        "-L",
        ROOT,
        home / "bin/java",
        "-Xint",
        "-Xshare:off",
    ]


def test_a_quantized_image_model_has_the_same_bits_on_both(library, tmp_path):
    model = variants.path("resnet18", "qdq-full-range")
    [(name, image)] = models.load("resnet18").inputs.items()
    image[:1].tofile(tmp_path / "image")
    _, _, jars, source = programs.java(library, "Look.java").command
    demo.output_of("javac", "--release", "17", "-cp", jars, "-d", tmp_path, source)
    words = ["-cp", f"{jars}:{tmp_path}", "Look", model, tmp_path / "image"]

    demo.output_of("make", "preset-aarch64-dynamic")
    foreign = demo.ROOT / "build/aarch64-dynamic/lib/samebit" / library.name
    setting = f"-Donnxruntime.native.onnxruntime.path={foreign}"
    here = programs.Program(["java", *words]).under_exec(tmp_path / "here")
    there = programs.Program([*java_for_arm(), setting, *words]).run(tmp_path / "there")
    assert (here.split()[0], programs.libraries_in(here)) == ("amd64", {str(library)})
    assert (there.split()[0], programs.libraries_in(there)) == ("aarch64", {str(foreign)})
    [expected] = samebit.InferenceSession(model).run(None, {name: image[:1]})
    assert len(np.unique(expected)) > 50
    assert (
        (tmp_path / "here").read_bytes() == (tmp_path / "there").read_bytes() == expected.tobytes()
    )
