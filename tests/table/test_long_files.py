"""What Arrow splits and converts must be what the row-by-row, cell-by-cell reading gives."""

import io
import random

import numpy as np
import pandas as pd
import pytest

from clearwood.table import decide, delimited, files

pytestmark = pytest.mark.usefixtures("small_blocks")

N_ROWS = 3000
LATE = 1700
CELLS = {
    "whole": lambda draw: str(draw.randrange(-5, 90)),
    "float": lambda draw: f"{draw.gauss(0, 9):.4f}",
    "gaps": lambda draw: draw.choice(["", "1.5", "2"]),
    "na": lambda draw: draw.choice(["NA", "7", "2"]),
    "region": lambda draw: draw.choice(["EU", "NA", "AS"]),
    "id": lambda draw: f"k{draw.randrange(10**9)}",
    "quoted": lambda draw: draw.choice(['"a,b"', '"c ""d"""', "é", '"two\n\nlines,1"']),
    "day": lambda draw: f"2020-01-{draw.randrange(1, 29):02}",
    "long": lambda draw: str(draw.randrange(10**17, 10**18)),
}
ODD_CELLS = [
    *("2.7", "007", "oops", "NA", "", "nan", "0x1F", " 3", "-", "inf", "1e3", "+4", "Total"),
    *("9007199254740993", "1" * 25, '"4"', '"a\nb"', '5" pipe', '"open', ' "a,b"'),
]


@pytest.fixture
def read_carefully(read, monkeypatch):
    def without_shortcuts(content):
        with monkeypatch.context() as patch:
            patch.setattr(delimited, "split_even", lambda *_: None)
            patch.setattr(files, "read_plain", lambda *_: None)
            patch.setattr(decide, "TEXT_SAMPLE_ROWS", N_ROWS)
            return read(content)

    return without_shortcuts


def outcome(read, content):
    try:
        table = read(content)
    except ValueError as error:
        return pd.DataFrame(), str(error)
    return table.frame, (table.reading.remarks, [column.kind for column in table.reading.columns])


def messy_file(seed):
    draw = random.Random(seed)
    kinds = ["whole", *draw.sample(list(CELLS)[1:], 3)]
    draw.shuffle(kinds)
    rows = [[CELLS[kind](draw) for kind in kinds] for _ in range(N_ROWS)]
    rows[draw.randrange(1000, 2000)][kinds.index("whole")] = ODD_CELLS[seed % len(ODD_CELLS)]
    draw.choice(rows)[draw.randrange(4)] = draw.choice(ODD_CELLS)
    lines = [",".join(row) for row in [kinds, *rows]]
    lines.insert(draw.randrange(2, N_ROWS), draw.choice(["", ",,,", lines[0], "# note", "1"]))
    footer = draw.choice(["", "\n", "\n\nSource: us\n", "\nTotal,1,1,1\n", "\n" + ",,,\n" * 3000])
    return ("\n".join(lines) + footer).replace("\n", draw.choice(["\n", "\r\n"]))


@pytest.mark.parametrize("seed", range(len(ODD_CELLS)))
def test_shortcuts_change_nothing(read, read_carefully, monkeypatch, seed):
    monkeypatch.setattr(decide, "TEXT_SAMPLE_ROWS", 1100)
    content = messy_file(seed)
    (frame, account), (careful_frame, careful_account) = (
        outcome(reader, content) for reader in (read, read_carefully)
    )
    assert account == careful_account
    pd.testing.assert_frame_equal(frame, careful_frame, check_exact=True)


@pytest.mark.parametrize(("separator", "decimal"), [(",", "."), (";", ",")])
def test_a_clean_file_reads_as_in_pandas_with_no_row_split_in_python(
    read, monkeypatch, separator, decimal
):
    draw = np.random.default_rng(0)
    stored = pd.DataFrame(
        {
            "x": draw.normal(size=N_ROWS).round(6),
            "n": draw.integers(100, size=N_ROWS),
            "gaps": np.where(draw.random(N_ROWS) < 0.1, np.nan, 0.5),
            "note": [f'row {n}, "quoted"\nand continued' for n in range(N_ROWS)],
        }
    )
    content = stored.to_csv(index=False, sep=separator, decimal=decimal)
    monkeypatch.delattr(delimited, "_split_uneven")
    monkeypatch.delattr(files, "_text_of")
    expected = pd.read_csv(io.StringIO(content), sep=separator, decimal=decimal)
    pd.testing.assert_frame_equal(read(content).frame, expected, rtol=1e-15, atol=0)


def with_late(cell):
    rows = [f"{n},{cell if n == LATE else 12}\n" for n in range(N_ROWS)]
    return "id,x\n" + "".join(rows)


@pytest.mark.parametrize(
    ("cell", "value", "remark"),
    [
        ("2.7", 2.7, ""),
        ("007", 7, 'codes such as "007"'),
        ("9007199254740993", 9007199254740993, ""),
        ("0x1F", "0x1F", 'because of "0x1F"'),
        ("about 3", "about 3", 'because of "about 3"'),
    ],
)
def test_a_late_cell_counts_as_much_as_an_early_one(read, cell, value, remark):
    table = read(with_late(cell))
    assert table.frame["x"].tolist()[LATE] == value
    assert remark in " ".join(table.reading.all_remarks())


def test_a_late_gap_is_remarked_on(read):
    table = read(with_late("NaN"))
    assert np.flatnonzero(table.frame["x"].isna()).tolist() == [LATE]
    assert table.reading.all_remarks() == ['x: Read "NaN" as missing.']


def test_lines_are_numbered_across_blocks_and_quoted_line_breaks(read):
    content = "note,n\n" + '"a\nb",1\n' * N_ROWS + "c,1,2\n" + "d,1\n" * N_ROWS
    with pytest.raises(ValueError, match=rf"line {2 * N_ROWS + 2}\b"):
        read(content)


def test_a_last_label_called_total_stays_if_a_distant_row_has_it_too(read):
    rows = "Shell,1\n" * N_ROWS
    assert len(read(f"brand,n\n{rows}Total,2\n{rows}Total,3\n").frame) == 2 * N_ROWS + 2


def test_spaces_after_separators_are_no_part_of_late_labels(read):
    assert read("n, job\n" + "1, clerk\n2, cook\n" * N_ROWS).reading.all_remarks() == []
