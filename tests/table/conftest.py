import pytest

from clearwood.table import ReadOptions, delimited, read_file


@pytest.fixture
def read(tmp_path):
    """Write text or bytes to a file, and read it with the given options."""

    def write_and_read(content, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_file(path, ReadOptions(**options))

    return write_and_read


@pytest.fixture
def small_blocks(monkeypatch):
    """Cut a file of a few thousand rows into as many blocks as a large one."""
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 8000)
    monkeypatch.setattr(delimited, "BLOCK_BYTES_A_COLUMN", 1)
