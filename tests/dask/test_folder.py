import pandas as pd
import pytest

from clearwood.dask.folder import list_files


def write(*paths):
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame({"x": [1, 2]}).to_parquet(path)


def test_linked_folders_are_read_and_a_file_with_two_names_counts_once(tmp_path):
    folder = tmp_path / "sales"
    write(folder / "year=2020/a.parquet", tmp_path / "archive/b.parquet", folder / "_old/c.parquet")
    (folder / "year=2019").symlink_to(tmp_path / "archive")
    (folder / "latest").symlink_to(folder / "year=2020")
    found = [(file.path.name, file.keys) for file in list_files(folder)]
    assert found == [("b.parquet", {"year": 2019}), ("a.parquet", {"year": 2020})]


def test_a_link_that_leads_in_a_circle_repeats_no_rows(tmp_path):
    write(tmp_path / "a.parquet")
    (tmp_path / "again").symlink_to(tmp_path)
    try:
        assert len(list_files(tmp_path)) == 1
    except ValueError as error:
        assert "leads in a circle" in str(error)  # noqa: PT017


@pytest.mark.parametrize("given", [".", "sales", "sales/data/year=2020", "links"])
@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("_delta_log/0.json", "a Delta"),
        (".hoodie/x", "a Hudi"),
        ("metadata/1.metadata.json", "an Ice"),
    ],
)
def test_a_table_with_a_log_of_removed_files_is_refused_by_name(tmp_path, given, log, kind):
    write(tmp_path / "sales/data/year=2020/a.parquet", tmp_path / "sales" / log)
    (tmp_path / "links").mkdir()
    (tmp_path / "links/latest").symlink_to(tmp_path / "sales/data/year=2020")
    with pytest.raises(ValueError, match=f"sales is {kind}"):
        list_files(tmp_path / given)


def test_a_plain_folder_beside_an_iceberg_tables_data_is_read(tmp_path):
    write(tmp_path / "metadata/1.metadata.json", tmp_path / "exports/sales/a.parquet")
    assert len(list_files(tmp_path / "exports/sales")) == 1
