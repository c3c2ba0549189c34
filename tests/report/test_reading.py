import pytest

from clearwood.report.reading import without_cells
from clearwood.table import ReadOptions, read_file


def remarks_on(tmp_path, cells, title="", **options):
    path = tmp_path / "table.csv"
    lines = [f'{row};"{cell}";{row % 3}' for row, cell in enumerate(cells)]
    path.write_text(title + "\n".join(["a;b;c", *lines]))
    reading = read_file(path, ReadOptions(**options)).reading
    return reading.remarks + [remark for column in reading.columns for remark in column.remarks]


@pytest.mark.parametrize(
    ("cells", "options", "secret", "said"),
    [
        ([*range(40), "Ann refused"], {}, "Ann", "Not read as numbers because of some cells"),
        ([*range(40), "Ann\nrefused"], {}, "Ann", "Not read as numbers because of some cells"),
        (["7.654", "1.250"] * 9, {}, "654", "Read the point as a decimal mark"),
        (["7,654", "1,250"] * 9, {"decimal": "."}, "654", "the decimal mark that was given"),
        (["00654", "00125"] * 9, {}, "654", "Read codes with leading zeros as numbers"),
        (["(654)", "125"] * 9, {}, "654", "as negative"),
        (["Ann", "Ann", "ANN", "Bob"] * 9, {}, "Ann", "Merged labels"),
        (range(20), {"title": '"Made by\nAnn"\n\n'}, "Ann", "above the table"),
    ],
)
def test_a_remark_keeps_its_meaning_but_loses_the_cell(tmp_path, cells, options, secret, said):
    remarks = remarks_on(tmp_path, cells, **options)
    shown = " ".join(map(without_cells, remarks))
    assert secret in " ".join(remarks)
    assert secret not in shown
    assert said in shown


def test_a_remark_of_an_unknown_form_loses_whatever_it_quotes():
    assert without_cells('Mended "Ann", "Bob" twice.') == "Mended some cells twice."


def test_units_and_spellings_of_a_missing_value_are_still_named(tmp_path):
    shown = " ".join(map(without_cells, remarks_on(tmp_path, ["$5", "$7", "n/a"] * 9)))
    assert '"$"' in shown
    assert '"n/a"' in shown
