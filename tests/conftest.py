import pytest

from clearwood.schema import codes


@pytest.fixture
def kept_sparse(monkeypatch):
    """Use the sparse splitters however full a sparse table is."""
    monkeypatch.setattr(codes, "FILLED_SHARE", 2)
