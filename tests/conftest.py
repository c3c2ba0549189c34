import pytest

from clearwood.data.encoding import dense as encoding
from clearwood.runtime.cache import announce_compiling


@pytest.fixture(scope="session", autouse=True)
def compiling_announced():
    """The notice comes once a process, and must not land in whichever test compiles first."""
    announce_compiling()


@pytest.fixture
def kept_sparse(monkeypatch):
    """Use the sparse splitters however full a sparse table is."""
    monkeypatch.setattr(encoding, "MIN_DENSITY", 2)
