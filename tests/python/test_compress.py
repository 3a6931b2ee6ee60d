"""examples/compress, with tiny random decoders."""

import json
import sys

import demo
import pytest
import tiny_decoders

import compress
import samebit

TEXT = "Same bits, <end> même texte 😀\r\n".encode()


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return compress.Model(tiny_decoders.write(tmp_path_factory.mktemp("model"), "shared"))


@pytest.mark.parametrize("data", [b"", b"a", TEXT, b"\xff\n" + TEXT + b"\xc3", bytes(range(256))])
def test_any_file_is_restored(model, data):
    assert compress.restore(model, compress.compress(model, data)) == data


@pytest.mark.parametrize("style", tiny_decoders.GENAI_STYLES + tiny_decoders.OPTIMUM_STYLES)
def test_files_of_several_windows_are_restored_with_each_kind_of_cache(tmp_path, style):
    model = compress.Model(tiny_decoders.write(tmp_path, style))
    model.window = 8
    for length in 7, 8, 9, 16, 17:
        data = bytes(range(97, 97 + length))
        assert compress.restore(model, compress.compress(model, data)) == data


def test_text_that_the_tokenizer_changes_is_restored(tmp_path):
    path = tiny_decoders.write(tmp_path, "shared") / "tokenizer.json"
    lowercase = {"normalizer": {"type": "Lowercase"}}
    path.write_text(json.dumps(json.loads(path.read_text()) | lowercase))
    model, data = compress.Model(tmp_path), b"quiet\nLOUD\nquiet"
    assert compress.restore(model, compress.compress(model, data)) == data


def test_damage_anywhere_is_noticed(model):
    archive = compress.compress(model, TEXT)
    for place in range(len(archive)):
        flipped = archive[:place] + bytes([archive[place] ^ 1]) + archive[place + 1 :]
        for damaged in flipped, archive[:place]:
            with pytest.raises(compress.ArchiveError, match=r"damaged|not an archive"):
                compress.restore(model, damaged)


def test_another_model_or_numerics_version_is_refused(model, tmp_path, monkeypatch):
    archive = compress.compress(model, TEXT)
    with pytest.raises(compress.ArchiveError, match="was made with the model"):
        compress.restore(compress.Model(tiny_decoders.write(tmp_path, "shared", seed=1)), archive)
    monkeypatch.setattr(samebit, "numerics_version", 99)
    with pytest.raises(compress.ArchiveError, match=r"needs numerics version .* has 99"):
        compress.restore(model, archive)


def test_the_command_line_restores_a_file_and_overwrites_none(tmp_path):
    tiny_decoders.write(tmp_path / "model", "growing")
    (tmp_path / "text").write_bytes(TEXT)

    def run(action, *files, status=0):
        command = sys.executable, compress.__file__, action, "model", *files
        demo.output_of(*command, cwd=tmp_path, statuses=(status,))

    run("compress", "text", "archive")
    run("restore", "archive", "copy")
    run("compress", "text", "copy", status=1)
    assert (tmp_path / "copy").read_bytes() == TEXT
