import gzip
import io
import os
import threading
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from clearwood.table import limits, read_table, text

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"
ARFF = """% A comment
@RELATION trips
@attribute 'to where' {Oslo, 'New York', NA}
@attribute km numeric
@attribute day date "dd/MM/yyyy"
@data
'New York', 1.5, 03/04/2020 % far
NA, ?, ?
{1 7, 2 05/04/2020}
"""


def workbook(engine, **sheets):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer, engine=engine) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)
    return buffer.getvalue()


def test_the_penguins_read_as_pandas_reads_them():
    frame = read_table(PENGUINS)
    expected = pd.read_csv(PENGUINS, dtype=dict.fromkeys(["species", "island", "sex"], "category"))
    pd.testing.assert_frame_equal(frame, expected)
    assert frame.attrs["remarks"][-1].endswith('body_mass_g, sex: Read "NA" as missing.')


@pytest.mark.parametrize("rows", [2, 2000])
def test_the_frame_can_be_written_to(read, rows):
    frame = read("x,n,day\n" + "1.5,2,2020-01-31\n" * rows).frame
    frame.loc[0] = [0.5, 7, pd.Timestamp("2021-01-01")]
    assert frame["x"][0] == 0.5


@pytest.mark.parametrize(
    ("encoding", "label"),
    [
        *((encoding, "Crème brûlée") for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        ("cp1251", "Москва и область"),
    ],
)
def test_common_encodings_are_recognised(read, encoding, label):
    content = "name,n\n" + f"{label},1\n" * 20
    assert read(content.encode(encoding)).frame["name"][0] == label


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        *(("cp1252", name) for name in ("Variété m²", "Genève", "Tromsø", "España", "São Paulo")),
        *(("cp1250", "Łódź"), ("cp1251", "Москва"), ("cp932", "東京都"), ("gb18030", "北京市")),
    ],
)
def test_a_few_letters_among_many_digits_show_the_encoding(read, encoding, name):
    content = f"{name};n\n" + "".join(f"{n};{n},5\n" for n in range(300))
    assert list(read(content.encode(encoding)).frame) == [name, "n"]


def test_pounds_in_a_windows_file_are_a_currency(read):
    table = read("item,price\ntea,£12\njam,£3.50\n".encode("cp1252"))
    assert (table.frame["price"].tolist(), table.reading.columns[1].unit) == ([12, 3.5], "£")


def test_utf8_with_a_damaged_cell_is_refused_and_not_garbled(read):
    with pytest.raises(ValueError, match=r"does not read as utf-8.*Malm"):
        read("town,n\nGenève,1\nZürich,2\n".encode() + b"Malm\xf6,3\n")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_read(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[PENGUINS.read_bytes()], daemon=True).start()
    assert read_table(pipe).equals(read_table(PENGUINS))


def test_long_parquet_identifiers_with_gaps_stay_exact(read):
    pyarrow.parquet.write_table(pa.table({"id": [2**53 + 1, None]}), buffer := io.BytesIO())
    assert int(read(buffer.getvalue()).frame["id"][0]) == 2**53 + 1


def test_a_line_too_long_is_refused(read, monkeypatch):
    monkeypatch.setattr(text, "MAX_LINE_BYTES", 1000)
    with pytest.raises(ValueError, match="line longer than the limit"):
        read(b"x" * 3_000_000)


def test_a_sheet_with_a_cell_in_its_far_corner_is_refused(read):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(buffer := io.BytesIO())
    with pytest.raises(ValueError, match="Delete stray cells"):
        read(buffer.getvalue())


def test_an_arff_value_of_the_wrong_type_is_refused_by_its_line(read):
    with pytest.raises(ValueError, match=r'Line 10: Column "km".*"far"'):
        read(ARFF + "Oslo, far, ?\n")


def test_an_accent_far_into_a_file_is_decoded(read):
    assert read("name,n\n" + "plain,1\n" * 50_000 + "é,2\n").frame["name"].iloc[-1] == "é"


def test_a_given_encoding_is_used(read):
    assert read("name,n\nΩ,1\n".encode("cp1253"), encoding="cp1253").frame["name"][0] == "Ω"


def test_gzip_is_unpacked(read):
    assert read(gzip.compress(PENGUINS.read_bytes())).frame.equals(read_table(PENGUINS))


@pytest.mark.parametrize("engine", ["openpyxl", "odf"])
def test_a_sheet_keeps_its_values(read, engine):
    stored = pd.DataFrame(
        {
            "x": [1.234, 2.345],
            "typed": ["0,5", "1,5"],
            "day": pd.to_datetime(["2020-03-04 00:00", "2020-05-06 07:08"]),
            "ok": [True, False],
        }
    )
    table = read(workbook(engine, data=stored))
    assert table.frame.to_dict("list") == stored.assign(typed=[0.5, 1.5]).to_dict("list")
    assert table.reading.header_line == 3


def test_a_sheet_is_chosen_by_name_or_position(read):
    content = workbook("openpyxl", one=pd.DataFrame({"a": [1]}), two=pd.DataFrame({"b": [2]}))
    assert '"two"' in read(content).reading.remarks[0]
    assert list(read(content, sheet="two").frame) == list(read(content, sheet=2).frame) == ["b"]
    with pytest.raises(ValueError, match='Choose from "one", "two"'):
        read(content, sheet="three")


def test_a_cover_sheet_is_passed_over(read):
    cover, table = pd.DataFrame({"Read me": ["Made by us"]}), pd.DataFrame({"a": [1], "b": [2]})
    assert read(workbook("openpyxl", cover=cover, data=table)).reading.sheet == "data"


def test_parquet_values_are_left_as_they_are(read):
    stored = pd.DataFrame(
        {"label": ["a", "A ", "NA"], "size": pd.Categorical([*"sls"], [*"sl"], ordered=True)}
    )
    pd.testing.assert_frame_equal(read(stored.to_parquet()).frame, stored)


def test_parquet_decimals_lists_and_a_named_index_are_described(read):
    stored = pd.DataFrame({"id": [7], "price": [Decimal("0.30")], "tags": [[1, 2]]})
    table = read(stored.set_index("id").to_parquet())
    assert table.frame["price"][0] == 0.3
    assert [c["kind"] for c in table.describe()["columns"]] == ["number", "number", "other"]


def test_arff_columns_have_their_declared_types(read):
    frame = read(ARFF).frame
    assert frame["to where"].tolist() == ["New York", "NA", "Oslo"]
    assert frame["km"].fillna(-1).tolist() == [1.5, -1, 7]
    assert frame["day"][0] == pd.Timestamp("2020-04-03")


def test_an_arff_row_of_the_wrong_length_is_refused(read):
    with pytest.raises(ValueError, match="Line 10 has 2 values for 3 attributes"):
        read(ARFF + "Oslo, 2\n")


PACKED = {
    "gzip": lambda frame: gzip.compress(frame.to_csv(index=False).encode()),
    "parquet": pd.DataFrame.to_parquet,
    "workbook": lambda frame: workbook("openpyxl", data=frame),
}


@pytest.mark.parametrize("pack", PACKED.values(), ids=PACKED)
def test_a_file_cut_short_is_refused(read, pack):
    with pytest.raises(ValueError, match=r"damaged|does not open"):
        read(pack(read_table(PENGUINS))[:-40])


@pytest.mark.parametrize("pack", PACKED.values(), ids=PACKED)
def test_the_byte_limit_counts_unpacked_bytes(read, monkeypatch, pack):
    content = pack(pd.DataFrame({"a": [f"{n:x>500}" for n in range(200)]}))
    monkeypatch.setattr(limits, "MAX_BYTES", len(content) + 1)
    with pytest.raises(ValueError, match="more than the limit"):
        read(content)


@pytest.mark.parametrize("pack", PACKED.values(), ids=PACKED)
def test_too_many_cells_are_refused(read, monkeypatch, pack):
    content = pack(read_table(PENGUINS))
    monkeypatch.setattr(limits, "MAX_CELLS", 1000)
    with pytest.raises(ValueError, match="1,000 cells"):
        read(content)


def test_a_file_that_is_no_table_is_refused(read):
    with pytest.raises(ValueError, match="Save it as CSV"):
        read(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))


@pytest.mark.parametrize(
    ("what", "write"),
    [
        ("JSON", lambda frame: frame.to_json()),
        ("JSON", lambda frame: frame.to_json(orient="records", indent=2)),
        ("JSON", lambda frame: frame.to_json(orient="records", lines=True)),
        ("JSON", lambda frame: frame.to_json(orient="values")),
        ("JSON", lambda frame: frame.to_json(orient="table").encode("utf-16")),
        ("HTML or XML", lambda frame: frame.to_html().encode("utf-8-sig")),
        ("HTML or XML", lambda frame: frame.to_xml(parser="etree")),
        ("HTML or XML", lambda _: "\n<!DOCTYPE html>\n<title>Not found</title>\n"),
    ],
)
def test_json_html_and_xml_are_refused_by_name(read, what, write):
    with pytest.raises(ValueError, match=f"It is {what}, .*save it as CSV"):
        read(write(pd.DataFrame({"a": [1, 2], "b": ["x", "y"]})))


@pytest.mark.parametrize("name", ["[id]", "{a}", "<DATE>", "<5"])
def test_a_first_name_in_brackets_is_no_json_or_html(read, name):
    assert list(read(f"{name},n\n1,2\n3,4\n").frame) == [name, "n"]


def test_a_table_that_opens_like_html_is_read_once_its_separator_is_named(read):
    assert list(read("<table>,n\n1,2\n3,4\n", separator=",").frame) == ["<table>", "n"]
