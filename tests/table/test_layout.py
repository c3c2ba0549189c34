import pandas as pd
import pytest

from clearwood.table.grid import SAMPLE_ROWS

HEADER = "city,price,rooms\n"
ROWS = "Oslo,1.5,2\nBergen,2.5,3\nOslo,3.5,4\n"
EXPECTED = {"city": ["Oslo", "Bergen", "Oslo"], "price": [1.5, 2.5, 3.5], "rooms": [2, 3, 4]}


@pytest.mark.parametrize("separator", [",", ";", "\t", "|", " ", "   ", ", "])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_any_common_separator_and_line_end_is_found(read, separator, line_end):
    text = (HEADER + ROWS).replace(",", separator).replace("\n", line_end)
    assert read(text).frame.to_dict("list") == EXPECTED


@pytest.mark.parametrize("copies", [1, SAMPLE_ROWS])
@pytest.mark.parametrize(
    ("above", "below"),
    [
        ("House prices\n\n", ""),
        ("House prices,,\n,,\n", ""),
        ("Source,Land registry\nExported,2020-01-31\n\n", ""),
        ("# made by a, b, c\n# units: none\n", ""),
        ('/* a "note\nb,c,d\n*/\n', ""),
        ("sep=,\n", ""),
        ("```csv\n", "```\n"),
        ("Place,House,House\n", ""),
        ("", "\nSource: land registry\n"),
        ("", "Source: land registry,,\n"),
        ("", "Total,7.5,9\n"),
        ("", HEADER),
    ],
)
def test_titles_and_footers_are_skipped_with_a_remark(read, above, below, copies):
    table = read(above + HEADER + ROWS * copies + below)
    assert table.frame.to_dict("list") == {k: v * copies for k, v in EXPECTED.items()}
    assert "Skipped" in table.reading.remarks[0]


@pytest.mark.parametrize("copies", [1, SAMPLE_ROWS])
@pytest.mark.parametrize("line", ["", "  ", ",,", "# checked"])
def test_a_blank_or_comment_line_among_rows_is_skipped_and_numbered(read, line, copies):
    table = read(HEADER + ROWS * copies + line + "\n" + ROWS)
    assert len(table.frame) == 3 * copies + 3
    assert f"line {3 * copies + 2}." in table.reading.remarks[0]


@pytest.mark.parametrize("last", ["Oslo,,", "Bodø,,", ",,7", "#12,1,1"])
def test_a_sparse_last_record_is_not_a_footer(read, last):
    assert len(read(HEADER + ROWS + last).frame) == 4


@pytest.mark.parametrize("units", ["name,EUR,count\n", ",$,-\n", ",-,-\n", "----,-----,---\n"])
def test_a_row_of_units_is_skipped(read, units):
    assert read(HEADER + units + ROWS).frame.to_dict("list") == EXPECTED


@pytest.mark.parametrize("text", [ROWS, "1,2,3\n4,5,6\n7,8,9\n", "a,x,p\nb,x,q\na,y,p\n"])
def test_a_headerless_file_keeps_its_first_row_and_gets_numbered_names(read, text):
    table = read(text)
    assert list(table.frame) == ["column_1", "column_2", "column_3"]
    assert len(table.frame) == 3
    assert "--header-line 1" in table.reading.remarks[0]


@pytest.mark.parametrize(
    "text",
    [
        "country,2019,2020\nChad,15,16\nPeru,32,33\n",
        "colour,shape\nred,round\nblue,square\n",
        "name,type\nbolt,name\nnut,part\n",
        "id,1,2,3,4\na,5,6,7,8\nb,6,7,8,9\n",
        "weight\n3,5\n4,25\n",
        "full name\nAnn Lee\nBo Ek\n",
    ],
)
def test_a_header_is_found_above_words_and_when_it_holds_numbers(read, text):
    table = read(text)
    assert (table.reading.header_line, len(table.frame)) == (1, 2)


def test_the_header_line_and_the_names_can_be_given(read):
    assert list(read("7,9\n1,2\n", header_line=1).frame) == ["7", "9"]
    assert len(read("a,b\nc,d\n", header_line=0).frame) == 2
    for text in (ROWS, "a,b,c\n" + ROWS):
        assert read(text, names=list(EXPECTED)).frame.to_dict("list") == EXPECTED


def test_the_names_can_be_another_frames_columns(read):
    assert read(ROWS, names=pd.DataFrame(EXPECTED).columns).frame.to_dict("list") == EXPECTED


def test_a_row_that_equals_a_header_of_numbers_is_data(read):
    assert len(read("0,1\n5,6\n0,1\n7,8\n", header_line=1).frame) == 3


def test_replacing_a_files_own_names_is_remarked_on(read):
    assert "Replaced the names on line 1" in read(HEADER + ROWS, names=[*"abc"]).reading.remarks[0]


def test_repeated_and_absent_names_become_distinct(read):
    assert list(read(",a,a,a_2,\n1,2,3,4,\n").frame) == ["column_1", "a", "a_3", "a_2"]


def test_row_names_without_a_heading_do_not_shift_the_columns(read):
    frame = read('"x" "y"\n"r1" 5 6\n"r2" 7 8\n').frame
    assert frame.to_dict("list") == {"column_1": ["r1", "r2"], "x": [5, 7], "y": [6, 8]}


def test_a_short_row_is_kept_with_a_remark(read):
    table = read(HEADER + "Oslo,9\n" + ROWS)
    assert table.frame["rooms"].isna().tolist() == [True, False, False, False]
    assert "line 2" in table.reading.remarks[0]


@pytest.mark.parametrize("copies", [1, SAMPLE_ROWS])
def test_quoted_cells_keep_separators_quotes_and_line_breaks(read, copies):
    frame = read(HEADER + ROWS * copies + '"a,""b""\nc",1,2\n' + ROWS).frame
    assert frame["city"][3 * copies] == 'a,"b"\nc'


@pytest.mark.parametrize("copies", [1, SAMPLE_ROWS])
@pytest.mark.parametrize("line", ["Oslo,1,5,2", 'Oslo,1,"2'])
def test_a_long_row_or_an_open_quote_is_refused_by_its_line(read, line, copies):
    with pytest.raises(ValueError, match=rf"(?i)line {3 * copies + 2}\b"):
        read(HEADER + ROWS * copies + line + "\n" + ROWS)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "is empty"),
        (HEADER, {}, "no rows"),
        (ROWS, {"names": ["a"]}, "3 columns, but 1 names"),
        (ROWS, {"header_line": 9}, "line 9 is empty"),
        (ROWS, {"sheet": "a"}, "sheet does not apply"),
        (ROWS, {"decimal": "x"}, "decimal mark must be"),
        (ROWS, {"encoding": "nothing"}, "does not read as nothing"),
    ],
)
def test_a_mistake_is_named(read, text, options, message):
    with pytest.raises(ValueError, match=message):
        read(text, **options)
