"""CSV and other text as inputs, however they were saved."""

import pytest
from onnx import TensorProto

VALUES = [[1.5, -2, 300], [0.25, 5, 6]]

SAME_TABLE = {
    "plain": b"1.5,-2,300\n0.25,5,6\n",
    "no last line end": b"1.5,-2,300\n0.25,5,6",
    "BOM and CRLF": b"\xef\xbb\xbf1.5,-2,300\r\n0.25,5,6\r\n",
    "CR": b"1.5,-2,300\r0.25,5,6\r",
    "header": b"a,b,c\n1.5,-2,300\n0.25,5,6\n",
    "Latin-1 header": b"gr\xf6\xdfe,b 2,c\n1.5,-2,300\n0.25,5,6\n",
    "title": b'"Run 3; 2026",,\n\na,b,c\n1.5,-2,300\n0.25,5,6\n',
    "empty rows and columns": b",,,,\n,1.5,-2,300,\n\n  \n,0.25,5,6,\n , ,,,\n\n",
    "room under a title": b"Run 3,,\n,,\n1.5,-2,300\n0.25,5,6\n",
    "tabs": b"1.5\t-2\t300\n0.25\t5\t6\n",
    "spaces": b"# a b c\n  1.5e+00 -2   3e2\n 2.5E-01  +5 6\n",
    "semicolons": b"sep=;\na;b;c\n1,5;-2;300\n0,25;5;6,0\n",
    "quoted decimal commas": b'"1,5","-2","300"\n"0,25", 5, 6\n',
    "UTF-16": "a\tb\tc\r\n1,5\t\u22122\t300\r\n0,25\t5\t6\r\n".encode("utf-16"),
}


def feed(cli, contents, shape, element_type=TensorProto.FLOAT):
    (cli.folder / "entrée 1.csv").write_bytes(contents)
    return [cli.identity(element_type, shape), "--input", "x=entrée 1.csv"]


@pytest.mark.parametrize("form", SAME_TABLE)
def test_every_form_gives_the_same_numbers(cli, form):
    assert cli.values(*feed(cli, SAME_TABLE[form], ["n", "m"])) == VALUES


def test_a_note_says_what_was_left_out(cli):
    report = cli.json("run", *feed(cli, SAME_TABLE["title"], ["n", 3]))
    assert report["notes"] == ["in 'entrée 1.csv', the numbers start at line 4, after 'a,b,c'"]


def test_a_note_says_that_a_leading_zero_was_kept(cli):
    report = cli.json("run", *feed(cli, b"0\n3\n", ["n"]))
    assert report["outputs"][0]["values"] == [0, 3]
    assert "the 0 in line 1 is read as data" in report["notes"][0]


@pytest.mark.parametrize(
    ("contents", "shape", "expected"),
    [
        (b"1,2\n3,4\n", ["n", 1, 2, 2], [[[[1, 2], [3, 4]]]]),
        (b"1,2,3,4\n", [2, 2], [[1, 2], [3, 4]]),
        (b"1\n2\n3\n", [1, "n"], [[1, 2, 3]]),
        (b"1,2,3\n", ["batch", "length"], [[1, 2, 3]]),
        (b"1\r\r\n2\r\r\n3\r\r\n", ["n"], [1, 2, 3]),
        (b"7\n", [], 7),
        ("\u22121,5\n+2,5\n".encode(), ["n", 1], [[-1.5], [2.5]]),
        ("\u00a01\n2\n".encode(), ["n"], [1, 2]),
        (b"1,5\n2,25\n", ["n", 1], [[1.5], [2.25]]),
        (b"1,5\n2,25\n", ["n", 2], [[1, 5], [2, 25]]),
        (b"a,b\n1,5\n2,25\n", None, [[1, 5], [2, 25]]),
    ],
)
def test_the_declared_shape_settles_the_rest(cli, contents, shape, expected):
    assert cli.values(*feed(cli, contents, shape)) == expected


@pytest.mark.parametrize(
    ("contents", "shape", "reason"),
    [
        (b"1,5\n2,25\n", None, "line 1: '1,5' may be two numbers, or one with a decimal comma"),
        (b"1.234;2\n", None, "line 1: '1.234' may be a fraction, or have a mark between"),
        (b"1,234\t2\n", None, "line 1: '1,234' may be a fraction"),
        (b"1,5;2.5\n", None, "use one decimal mark"),
        (b"1,2,3\n4,5\n", None, "line 2 has 2 columns, but line 1 has 3"),
        (b"1,,3\n", None, "line 1: column 2 is empty"),
        (b"a,b\n1.5,2\n,\n3,4\n", None, "line 3 is a row of empty cells"),
        (b"a,b\n,\n1.5,2\n3,4\n", None, "line 2 is a row of empty cells"),
        (b",\n1.5,2\n3,4\n", None, "line 1 is a row of empty cells"),
        (b'1.5;2\r\n"";""\r\n3;4\r\n', None, "line 2 is a row of empty cells"),
        (b"1.5\t2\n\t\n3\t4\n", None, "line 2 is a row of empty cells"),
        (b"1\n2\n\n4\n", ["n"], "line 3 is blank, and may be an empty cell"),
        (b"one,2,3\n4,5,6\n", None, "line 1 mixes words and numbers"),
        (b"N/A\n2\n", ["n"], "line 1: 'N/A' is not a number"),
        (b"1.5x\n2\n", ["n"], "line 1: '1.5x' is not a number"),
        (b"1,2,3\nTotal,2,3\n", None, "line 2: 'Total' is not a number"),
        (b"0,1,2\n1.5,2,3\n", None, "it may be data or pandas' header"),
        (b"0\n1.5\n2.0\n", ["n"], "it may be data or pandas' header"),
        (b'a\n1.5\n""\n2.0\n', ["n"], "line 3 is an empty cell"),
        (b'"a" "b"\n"1" 1.5 2\n"2" 3 4\n', None, "may number the rows"),
        (b",a,b\n0,1.5,2\n", None, "may number the rows"),
        (b"1\n2\n3\n", ["batch", "length"], "both as [3, 1] and as [1, 3]"),
        (b"1;2\n3;4\n5;6\n", [2, 3], "its 3 rows of 2 numbers do not fit float32[2, 3]"),
        (b"1e60\n", ["n"], "line 1: '1e60' is not a number in the range of float32"),
        (b"a,b\n", None, "no line of it starts with a number"),
    ],
)
def test_what_is_unclear_or_wrong_is_explained(cli, contents, shape, reason):
    assert reason in cli.error("run", *feed(cli, contents, shape))


def test_integers_are_exact_and_never_narrowed(cli):
    exact = feed(cli, b"9007199254740993,2.0\n", [2], TensorProto.INT64)
    assert cli.values(*exact) == [2**53 + 1, 2]
    assert "'2.5' does not fit int64" in cli.error(
        "run", *feed(cli, b"2.5", [1], TensorProto.INT64)
    )
