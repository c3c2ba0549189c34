import csv
import datetime
import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from clearwood.table.writing import write_rows


def written(*tables):
    """Write to a buffer, and read it back with the standard library."""
    buffer = io.BytesIO()
    write_rows(tables, buffer.write)
    return list(csv.reader(io.StringIO(buffer.getvalue().decode(), newline="")))


def cells_written(cells):
    return [row[0] for row in written(pa.table({"a": cells, "b": range(len(cells))}))[1:]]


FORMULAS = [
    *("=1+1", "+A1", "-2+3", "@SUM(A1)", " =1+1", "\t1", "\r=1", '=HYPERLINK("a","b")'),
    *("-inf", "-USD5", "-1+cmd|' /C calc'!A0", "\uff1d1+1", "\u00a0=1", "=\n1", "--1"),
]
HARMLESS = [
    *("-5", "+5", "-0.25", "-1e-9", "-1,5", "-1,234.50", "-$5", "-5%", " -5", "-5 °C", "-", ""),
    *("a=b", "a; -b", "1;-2", "é", "—", 'say "x"', "two\nlines", "a,b", " padded ", "007"),
]


@pytest.mark.parametrize("company", [[], ["text"], ["-1"]])
def test_formulas_become_text_and_numbers_stay_numbers(company):
    for cell in FORMULAS:
        assert cells_written([cell, *company])[0] == "'" + cell
    for cell in HARMLESS:
        assert cells_written([cell, *company])[0] == cell


def test_headers_and_labels_are_guarded_too():
    table = pa.table({"=a": pa.array(["=b", None]).dictionary_encode(), "-1": [-1.5, np.nan]})
    assert written(table) == [["'=a", "-1"], ["'=b", "-1.5"], ["", ""]]


def test_no_formula_hides_behind_a_semicolon():
    assert cells_written(["a;=1+1", "=a;@b", "c"]) == ["a;'=1+1", "'=a;'@b", "c"]


def test_any_text_is_read_back_as_it_was():
    random = np.random.default_rng(0)
    cells = ["x" + "".join(random.choice(list('ab,;"\n\r\t é😀'), size)) for size in range(40)]
    table = pa.table({"a": cells, "b": cells[::-1]})
    rows = written(table.slice(0, 7), table.slice(7, 0), table.slice(7))
    assert rows == [["a", "b"], *map(list, zip(cells, cells[::-1], strict=True))]


def test_typed_columns_are_spelt_out_in_full():
    table = pa.table(
        {
            "float": [0.1 + 0.2, None],
            "whole": [2**62 + 1, None],
            "moment": [datetime.datetime(2020, 1, 2), datetime.datetime(2020, 1, 2, 3, 4, 50)],
            "flag": [False, None],
            "list": [[1, 2], None],
            "span": [datetime.timedelta(hours=1), None],
            "nothing": [None, None],
        }
    )
    whole = str(2**62 + 1)
    assert written(table)[1:] == [
        [repr(0.1 + 0.2), whole, "2020-01-02", "false", "[1, 2]", "0 days 01:00:00", ""],
        ["", "", "2020-01-02 03:04:50", "", "", "", ""],
    ]


def test_an_empty_list_is_not_written_as_a_missing_one():
    assert cells_written([[1], [], None]) == ["[1]", "[]", ""]


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("out.csv", pd.read_csv),
        ("out.CSV.gz", pd.read_csv),
        ("out.tsv", pd.read_table),
        ("out.parquet", pd.read_parquet),
    ],
)
def test_the_ending_decides_the_format(tmp_path, name, read):
    table = pa.table({"a": ["x\ty", "z,"], "b": [1.5, -2]})
    write_rows([table, table], tmp_path / name)
    assert read(tmp_path / name).to_dict("list") == pa.concat_tables([table] * 2).to_pydict()


def test_parquet_has_no_formulas_to_guard_against(tmp_path):
    write_rows([pa.table({"a": ["=1"]})], tmp_path / "out.parquet")
    assert pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pydict() == {"a": ["=1"]}


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_failure_midway_leaves_the_old_file_and_nothing_else(tmp_path, name):
    def tables():
        yield pa.table({"a": [1]})
        raise ValueError("a bad cell")

    (tmp_path / name).write_text("old")
    with pytest.raises(ValueError, match="a bad cell"):
        write_rows(tables(), tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
