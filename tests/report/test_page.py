"""The page in headless Chromium."""

import shutil

import numpy as np
import pandas as pd
import pytest

from clearwood import build_report

sync_api = pytest.importorskip("playwright.sync_api", reason="needs playwright's Python package")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")

NUMBER, LABEL = "</script><b id=injected>R&D <5%", 'it\'s "x" {{ 7*7 }}'
DAY, FLAG, TARGET = "δ18O [‰] $x$", "a,b", "</title><i id=injected>"
LABELS = ["<img id=injected src=x.png>", "'><u id=injected>", "</select>", "{plain}"]
CLASSES = ["<script>document.title='run'</script>", '"><s id=injected>']


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    number = np.where(random.random(900) < 0.15, np.nan, random.normal(size=900))
    label, days = random.choice([*LABELS, None], 900), random.integers(400, size=900)
    flag = random.random(900) < 0.5
    yes = np.where(np.isin(label, LABELS[:2]), ~(number < 0.6), (days > 100) & flag)
    dates = pd.Timestamp("2021-01-01") + pd.to_timedelta(days, "D")
    y = np.array(CLASSES)[yes * 1]
    return pd.DataFrame({NUMBER: number, LABEL: label, DAY: dates, FLAG: flag, TARGET: y})


@pytest.fixture(scope="module")
def report(table):
    return build_report(table, TARGET)


@pytest.fixture(scope="module")
def browser():
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def open_page(browser, report, tmp_path):
    """Open the page, and afterwards check that it logged nothing and asked for nothing."""
    path, events = tmp_path / "report.html", []
    report.save(path)

    def opened(**settings):
        page = browser.new_page(**settings)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda seen: events.append(str(seen)))
        page.on("request", lambda request: events.append(request.url))
        page.goto(path.as_uri())
        return page

    yield opened
    assert events == [path.as_uri()]


def type_in(page, position, value):
    field = page.locator(f"#field-{position}")
    if field.evaluate("field => field.tagName") == "SELECT":
        field.select_option(label="(missing)" if pd.isna(value) else str(value))
    elif isinstance(value, pd.Timestamp):
        field.fill(value.strftime("%Y-%m-%d"))
    else:
        page.locator(f"#missing-{position}").set_checked(bool(pd.isna(value)))
        field.fill("" if pd.isna(value) else str(value))


def test_a_typed_case_lights_the_models_path(open_page, report, table):
    page, X = open_page(), table.drop(columns=TARGET)
    asked = [one["column"] for one in report.to_dict()["tree"]["questions"]]
    assert set(asked) == set(X)
    kinds = X.assign(leaf=report.tree.apply(X), a=X[NUMBER].isna(), b=X[LABEL].isna())
    cases = X[~kinds.duplicated(["leaf", "a"]) | ~kinds.duplicated("b")]
    for row in cases.index:
        for position, column in enumerate(asked):
            type_in(page, position, X.at[row, column])
        lit = page.eval_on_selector_all("li.lit", "nodes => nodes.map(one => +one.dataset.node)")
        assert lit == report.tree.decision_path(X.loc[[row]]).indices.tolist()
        assert report.tree.predict(X.loc[[row]])[0] in page.inner_text("output")
        assert page.locator(".rules .lit").count() == 1


def test_a_typed_case_is_held_to_whole_numbers_where_the_rules_assume_them(browser):
    k = np.arange(200) % 10
    page = browser.new_page()
    page.set_content(build_report(pd.DataFrame({"k": k, "y": k > 4}), "y").to_html())
    assert "k is at most 4" in page.inner_text(".rules")
    for typed, lit in ("4", 1), ("4.4", 0):
        page.fill("#field-0", typed)
        assert page.locator(".rules .lit").count() == lit


def test_hostile_names_and_labels_stay_text(open_page):
    page = open_page()
    text = page.inner_text("body")
    assert [one for one in (NUMBER, LABEL, DAY, TARGET, *LABELS, *CLASSES) if one not in text] == []
    assert (page.locator("#injected").count(), page.locator("script").count()) == (0, 1)
    assert page.title() == f"Predicting {TARGET}"


def test_the_page_is_whole_without_scripts(open_page, report):
    page = open_page(java_script_enabled=False)
    assert page.locator("h2:visible").count() == 6
    assert page.locator(".leaf:visible").count() == report.tree.get_n_leaves()
    assert page.locator("form").is_hidden()


def test_the_page_fits_a_phone(open_page):
    page = open_page(viewport={"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
