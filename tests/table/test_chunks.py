import gzip
import io
import json
import tracemalloc
from dataclasses import asdict

import pandas as pd
import pyarrow as pa
import pytest

from clearwood.table import (
    ColumnReading,
    ReadOptions,
    chunks,
    formats,
    limits,
    parquet,
    read_chunks,
    reading_for,
)

TRAINING = (
    "price;day;region;town\n0,5;25/12/2020;EU;Oslo\n-;26/12/2020;NA;Oslo\n2;1/1/2020;AS;Rome\n"
)
NUMBER = [reading_for("x", "number")]


@pytest.fixture
def chunks_of(tmp_path):
    def write_and_read(content, readings, **options):
        path = tmp_path / "new.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_chunks(path, readings, ReadOptions(**options)))

    return write_and_read


@pytest.fixture
def trained(read):
    stored = json.dumps([asdict(column) for column in read(TRAINING).reading.columns])
    return [ColumnReading(**column) for column in json.loads(stored)]


@pytest.fixture
def small_chunks(small_blocks, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_CELLS", 2000)
    monkeypatch.setattr(parquet, "BATCH_CELLS", 2000)


def test_one_row_is_read_as_in_training_and_kept_as_written(chunks_of, trained):
    (chunk,) = chunks_of("id; town ;region;day;price\n007;OSLO;NA;03/04/2020;1,234\n", trained)
    assert chunk.frame.iloc[0].tolist() == [1.234, pd.Timestamp("2020-04-03"), "NA", "Oslo"]
    assert list(chunk.written.to_pylist()[0].values()) == [
        *("007", "OSLO", "NA", "03/04/2020", "1,234")
    ]


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize(
    "pack", [str.encode, lambda text: gzip.compress(text.encode("cp1252"))], ids=["plain", "gzip"]
)
def test_the_chunks_add_up_to_what_read_file_gives(read, chunks_of, pack):
    rows = "".join(f"{n};{n},5;{'Genève' if n % 2 else 'Zürich'};\n" for n in range(2500))
    content = pack(f"Prices\n\nid;price;town;\n{rows}\nid;price;town;\n{rows}\nSource: us\n")
    table = read(content)
    parts = chunks_of(content, table.reading.columns)
    joined = pd.concat([part.frame for part in parts], ignore_index=True)
    pd.testing.assert_frame_equal(joined, table.frame)
    assert pa.concat_tables(part.written for part in parts).shape == table.frame.shape
    assert len(parts) > 3
    assert parts[2].first_row == len(parts[0].frame) + len(parts[1].frame)
    assert [remark for part in parts for remark in part.remarks] == table.reading.remarks


@pytest.mark.usefixtures("small_chunks")
def test_memory_does_not_grow_with_the_file_and_no_size_limit_applies(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 1000)
    monkeypatch.setattr(formats, "BLOCK_BYTES", 8000)
    path = tmp_path / "long.csv"
    path.write_text("x,note\n" + f"1.5,{'word ' * 40}\n" * 20_000)
    before, arrow_peak = pa.total_allocated_bytes(), 0
    next(read_chunks(path, NUMBER))
    tracemalloc.start()
    try:
        for _ in read_chunks(path, NUMBER):
            arrow_peak = max(arrow_peak, pa.total_allocated_bytes() - before)
        python_peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert arrow_peak + python_peak < path.stat().st_size / 2


@pytest.mark.usefixtures("small_chunks")
def test_a_nameless_column_is_kept_if_any_late_row_fills_it(chunks_of):
    parts = chunks_of("x,\n" + "1,\n" * 5000 + "2,late\n3,\n", NUMBER)
    assert {tuple(part.written.column_names) for part in parts} == {("x", "column_2")}


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("many;25/12/2020", '"price" is read as numbers, .*"many"'),
        ("1.5;25/12/2020", r'"price".*decimal mark ",".*"1.5".*--decimal \.'),
        ("5 %;25/12/2020", '"price".*without a unit.*"5 %"'),
        ("1;12/25/2020", '"day".*day first.*"12/25/2020".*--date-order mdy'),
    ],
)
def test_a_cell_that_does_not_fit_is_named_by_row_and_column(chunks_of, trained, row, message):
    rows = "0,5;25/12/2020\n" * 2000
    with pytest.raises(ValueError, match=rf"new.csv. Row 2001 \(line 2002\): Column {message}"):
        chunks_of(f"price;day\n{rows}{row}\n{rows}", trained[:2])


def test_options_overrule_the_readings(chunks_of, trained):
    options = {"decimal": ".", "date_order": "mdy", "missing": ["tba"]}
    (chunk,) = chunks_of("price,day\n1.5,03/04/2020\ntba,tba\n", trained[:2], **options)
    assert chunk.frame.dropna().iloc[0].tolist() == [1.5, pd.Timestamp("2020-03-04")]


def test_absent_columns_are_named(chunks_of, trained):
    with pytest.raises(ValueError, match=r'lacks the columns "day", "town"\. If "days" is "day"'):
        chunks_of("price;days;region\n1;1/1/2020;EU\n", trained)


def test_names_match_in_another_letter_case_unless_two_columns_could_be_meant(chunks_of, trained):
    (chunk,) = chunks_of("PRICE;x\n1;2\n", trained[:1])
    assert chunk.frame.to_dict("list") == {"price": [1]}
    with pytest.raises(ValueError, match='lacks the column "price"'):
        chunks_of("PRICE;Price\n1;2\n", trained[:1])


def test_known_names_show_the_header_where_nothing_else_would(chunks_of):
    (chunk,) = chunks_of("10,20\n3,4\n", [reading_for("20", "number")])
    assert chunk.frame["20"].tolist() == [4]


def test_a_model_fitted_in_python_reads_text_by_its_kinds(chunks_of):
    readings = [
        reading_for("x", "number"),
        reading_for("ok", "boolean"),
        reading_for("region", "category", [" EU", "NA"]),
        reading_for("code", "category", [1, 2]),
        reading_for("day", "date"),
        reading_for("wait", "duration"),
    ]
    content = "x;ok;region;code;day;wait\n0,5;1;EU;2;25/12/2020;1 days 02:00:00\nNA;False;NA;;;\n"
    frame = chunks_of(content, readings)[0].frame
    first = [0.5, True, " EU", 2, pd.Timestamp("2020-12-25"), pd.Timedelta(hours=26)]
    assert frame.iloc[0].tolist() == first
    assert frame.iloc[1].dropna().to_dict() == {"ok": False, "region": "NA"}


@pytest.mark.parametrize(
    ("kind", "cell", "message"),
    [
        ("number", "1,234", "--decimal"),
        ("date", "03/04/2020", "--date-order"),
        ("duration", "90", "3 days"),
    ],
)
def test_what_neither_model_nor_file_settles_is_refused(chunks_of, kind, cell, message):
    with pytest.raises(ValueError, match=message):
        chunks_of(f"id;x\n1;{cell}\n", [reading_for("x", kind)])


@pytest.mark.usefixtures("small_chunks")
def test_parquet_streams_with_its_types_and_its_named_index(read, chunks_of):
    stored = pd.DataFrame(
        {
            "x": [0.5, None] * 1000,
            "label": ["a ", "NA"] * 1000,
            "size": pd.Categorical([1, 2] * 1000),
            "wait": pd.to_timedelta([1, 2] * 1000, "h"),
        }
    ).rename_axis("id")
    table = read(stored.to_parquet())
    parts = chunks_of(stored.to_parquet(), table.reading.columns)
    joined = pd.concat([part.frame for part in parts], ignore_index=True)
    assert len(parts) > 1
    pd.testing.assert_frame_equal(joined, stored.astype({"size": int}).reset_index())
    assert parts[0].written.schema.field("x").type == pa.float64()


def test_stored_values_keep_their_meaning_whatever_the_training_file_wrote(chunks_of, trained):
    stored = pd.DataFrame(
        {"price": [1.234, 2.5], "day": pd.to_datetime(["2020-03-04"] * 2), "town": ["ROME", "?"]}
    )
    stored.to_excel(sheet := io.BytesIO(), index=False)
    for content in (stored.to_parquet(), sheet.getvalue()):
        frame = chunks_of(content, [*trained[:2], trained[3]])[0].frame
        assert frame["price"].tolist() == [1.234, 2.5]
        assert frame["day"].tolist() == stored["day"].tolist()
        assert frame["town"].dropna().tolist() == ["Rome"]


def test_a_missing_code_of_the_training_file_is_missing_in_parquet_too(read, chunks_of):
    readings = read("x\n1\n-999\n", missing=["-999"]).reading.columns
    frame = chunks_of(pd.DataFrame({"x": [-999, 4]}).to_parquet(), readings)[0].frame
    assert frame["x"].isna().tolist() == [True, False]


def test_arff_dates_keep_their_declared_order(chunks_of, trained):
    content = '@relation r\n@attribute day date "MM/dd/yyyy"\n@data\n03/04/2020\n'
    assert chunks_of(content, trained[1:2])[0].frame["day"][0] == pd.Timestamp("2020-03-04")
