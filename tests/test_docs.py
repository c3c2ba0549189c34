import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import matplotlib
import pytest

import clearwood

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!\w+://)([^)#]+)")
REMOTE_RESOURCE = re.compile(r'<(?:script|link|img)\b[^>]*(?:src|href)="(?:https?:)?//')


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))],
    ids=lambda page: page.name,
)
def test_a_pages_examples_run_in_order(page, monkeypatch):
    matplotlib.use("Agg")
    monkeypatch.chdir(ROOT)
    names = {}
    for example in EXAMPLE.findall(page.read_text("utf-8")):
        exec(compile(example, page.name, "exec"), names)
    assert set(names) - {"__builtins__"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_to_files(page):
    targets = LINK.findall(page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_public_name_has_a_docstring_and_is_in_the_reference():
    listed = re.findall(r"^::: (\S+)", (ROOT / "docs/reference.md").read_text("utf-8"), re.M)
    for module in (clearwood, clearwood.dask):
        assert [name for name in module.__all__ if not getattr(module, name).__doc__] == []
        assert [name for name in module.__all__ if f"{module.__name__}.{name}" not in listed] == []


@pytest.mark.parametrize("name", ["contributions.Contributions", "rules.Rule", "rules.Rules"])
def test_the_classes_of_results_keep_their_documented_paths(name):
    assert isinstance(pkgutil.resolve_name(f"clearwood.explain.{name}"), type)


def test_the_site_builds_strictly_and_loads_nothing_from_the_network(tmp_path):
    pytest.importorskip("mkdocs", reason='The site needs: pip install ".[docs]"')
    command = ["mkdocs", "build", "-f", ROOT / "docs/site/mkdocs.yml", "-d", tmp_path]
    subprocess.run([sys.executable, "-m", *command], check=True)
    pages = {page.name: page.read_text("utf-8") for page in tmp_path.glob("*.html")}
    assert "Maximum depth of the tree." in pages["reference.html"]
    assert "{parameters}" not in pages["reference.html"]
    assert [name for name, text in pages.items() if REMOTE_RESOURCE.search(text)] == []
