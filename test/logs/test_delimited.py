import numpy as np
import pytest

from scout_learn import ScoutError
from scout_learn.logs.formats.delimited import read_delimited

CLEAN = "x,speed\n0.5,1234.5\n-1.25,2\n"


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **options):
        (tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return read_delimited(tmp_path / "table.csv", **options)

    return read


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8-sig"),
        (CLEAN.replace(",", "\t").replace("\n", "\r\n"), "utf-16"),
        (CLEAN.replace("\n", "\r"), "utf-8"),
        ("x;speed\n0,5;1234,5\n;\n-1,25;2\n;\n", "utf-8"),
        ("sep=;\nx;speed;\n0,5;1.234,5;\n−1,25;2;\n", "utf-8"),
        ("x;speed\n0,5;1\xa0234,5\n-1,25;2\n", "utf-8"),
        ('"x", "speed"\n"0.5", "1,234.5"\n\n-1.25, 2e0', "utf-8"),
        ('x,speed\n"0,5","1234,5"\n"-1,25",2\n', "utf-8"),
        ("Run 7,\n,\n X ,Speed \n0.5,1234.5\n-1.25,2\n", "utf-8"),
        ("# " + CLEAN, "utf-8"),
    ],
)
def test_every_way_of_saving_gives_the_same_numbers(read, text, encoding):
    sheet = read(text, encoding)
    assert [sheet.numbers(sheet.find(name)).tolist() for name in ("x", "speed")] == [
        [0.5, -1.25],
        [1234.5, 2],
    ]


def test_a_header_is_optional(read):
    assert read("1,2\n3,4\n").names is None
    assert read("0.5\n0.7\n").numbers(0).tolist() == [0.5, 0.7]
    assert read("score\n0,5\n0,7\n").numbers(0).tolist() == [0.5, 0.7]


def test_other_cells_settle_what_a_mark_means(read):
    assert read("a;b\n1,234;0,5\n1.234;1\n").numbers(0).tolist() == [1.234, 1234]
    assert read("a;b\n1,234;0.5\n1.234;1\n").numbers(0).tolist() == [1234, 1.234]
    assert read('a,b\n1.234,"left, then right"\n').numbers(0).tolist() == [1.234]


def test_missing_values_are_nan_only_if_allowed(read):
    sheet = read("a,b\n,1\nn/a,2\ninf,3\n4,4\n")
    assert np.isnan(sheet.numbers(0, allow_missing=True)).tolist() == [True, True, True, False]
    with pytest.raises(ScoutError, match="line 2"):
        sheet.numbers(0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no rows"),
        ("a,b\n", "no rows"),
        ("a;b\n1,234;1\n", "line 2, column 'a': '1,234' may have a decimal or a thousands mark"),
        ("a;b\n1.234;1\n", "'1.234' may have a decimal or a thousands mark"),
        ('a,b\n1.234,0.5\n1,"0,5"\n', "'1.234' may have a decimal or a thousands mark"),
        ("a,b\n1,2\n\nabout 3,4\n", "line 4, column 'a': 'about 3' is not a number"),
        ("a,b\n0,5,1,5\n0,7,1,2\n", "line 2: 4 fields"),
        ('a,b\n1,"left\n2,right\n3,left\n', "line 2: a quote"),
        ("a,a\n1,2\n", "2 columns are named 'a'"),
        ("PK\x03\x04", "save the table as CSV"),
    ],
)
def test_the_cause_is_named(read, text, cause):
    with pytest.raises(ScoutError, match=cause):
        sheet = read(text)
        sheet.numbers(sheet.find("a"))
