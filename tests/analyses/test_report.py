"""The report, as a reader meets it in a browser."""

import json
import os
import shlex
import shutil

import lxml.html
import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

from corpdb import DataError, UsageError
from corpdb.cli import run
from tests.output.awkward import GENRES, NEIGHBOURS, SCRIPT, awkward_corpus

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    return awkward_corpus(tmp_path_factory.mktemp("report"))


@pytest.fixture(scope="module")
def report(awkward):
    path = awkward.path.with_name("report.html")
    awkward.report(["cat", "absent"], output=path, title="<i>Cats</i>", resamples=100, lines=5)
    return path


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("Chromium and its driver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    profile = f"--user-data-dir={tmp_path_factory.mktemp('profile')}"
    for flag in (*FLAGS.split(), profile, *["--no-sandbox"] * as_root):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        opened.set_window_size(1200, 1000)
        yield opened


@pytest.fixture
def page(browser, report):
    browser.get(report.as_uri())
    return browser


def table_after(page, heading):
    return page.find_element(By.XPATH, f"//h3[.='{heading}']/following-sibling::div")


def shown(table, column):
    script = (
        "return [...arguments[0].querySelectorAll('tbody tr')].filter(row => row.offsetParent)"
        ".map(row => row.cells[arguments[1]].innerText.trim())"
    )
    return table.parent.execute_script(script, table, column)


def test_the_tables_hold_the_analyses_figures(page, awkward):
    rates, collocates = awkward.rate("cat"), awkward.collocates("cat", resamples=100)
    assert shown(table_after(page, "Rates"), 0) == ["all", *GENRES, "孤独"]
    assert shown(table_after(page, "Rates"), 2) == [str(hits) for hits in rates["hits"]]
    assert shown(table_after(page, "Collocates"), 0) == collocates["word"].to_list()


def test_the_text_that_weighs_most_moves_the_rate_most(page, awkward):
    def without(text):
        return awkward.rate("cat", by="", where=f"text != '{text}'")["estimate"][0]

    shifts = {text: abs(without(text) - without("")) for text in awkward.metadata()["text"]}
    listed = shown(table_after(page, "The texts that weigh most"), 0)
    assert [shifts[text] for text in listed] == pytest.approx(sorted(shifts.values())[::-1][:10])


def test_a_header_sorts_by_number_and_then_restores_the_order(page):
    table = table_after(page, "Collocates")
    before, header = shown(table, 1), table.find_element(By.XPATH, ".//th/button[.='hits']")
    assert sorted(before) != sorted(before, key=int)
    for expected in (sorted(before, key=int), sorted(before, key=int, reverse=True), before):
        header.click()
        assert shown(table, 1) == expected


def test_rows_without_a_value_sort_last(page):
    table = table_after(page, "Rates")
    for _ in range(2):
        table.find_element(By.XPATH, ".//th/button[.='95% interval']").click()
        assert shown(table, 0)[-1] == "孤独"


def test_the_filter_keeps_matching_rows(page):
    table = table_after(page, "Collocates")
    rows = len(shown(table, 0))
    table.find_element(By.TAG_NAME, "input").send_keys("<SCR")
    assert shown(table, 0) == [SCRIPT]
    assert table.find_element(By.TAG_NAME, "output").text == f"1 of {rows} rows"


@pytest.mark.parametrize("word", NEIGHBOURS[:-1])
def test_a_click_on_a_collocate_shows_its_lines_as_text(page, word):
    table = table_after(page, "Collocates")
    table.find_elements(By.CLASS_NAME, "word")[shown(table, 0).index(word)].click()
    dialog = page.find_element(By.TAG_NAME, "dialog")
    assert shown(dialog, 2) == ["cat"] * 5
    assert [line.split()[0] for line in shown(dialog, 3)] == [word] * 5
    assert dialog.find_element(By.TAG_NAME, "mark").text == word
    assert page.execute_script("return [window.hacked, document.scripts.length]") == [None, 2]


def test_a_click_on_a_keyword_shows_its_lines_in_that_group(page):
    group = page.find_elements(By.TAG_NAME, "details")[1]
    group.find_element(By.TAG_NAME, "summary").click()
    assert group.find_element(By.TAG_NAME, "summary").text == GENRES[1]
    group.find_element(By.XPATH, ".//button[.='<img/src=x>']").click()
    dialog = page.find_element(By.TAG_NAME, "dialog")
    assert shown(dialog, 2) == ["<img/src=x>"] * 5
    assert all(int(text[1:]) % 3 == 1 for text in shown(dialog, 0))
    dialog.find_element(By.TAG_NAME, "button").click()
    assert not dialog.is_displayed()


def test_the_page_is_whole_and_asks_for_nothing(browser, report):
    browser.get("about:blank")
    browser.get_log("performance"), browser.get_log("browser")
    browser.get(report.as_uri())
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    asked = {e["params"]["request"]["url"] for e in events if e["method"].endswith("WillBeSent")}
    assert {url for url in asked if not url.startswith("data:")} == {report.as_uri()}
    assert browser.get_log("browser") == []
    assert browser.title == "<i>Cats</i>"
    widths = browser.execute_script("return [...document.images].map(i => i.naturalWidth)")
    assert len(widths) > 3 and all(widths)


def test_it_ends_with_methods_and_commands_that_reproduce_it(
    report, awkward, tmp_path, monkeypatch
):
    text = report.read_text("utf-8")
    methods = lxml.html.fromstring(text).get_element_by_id("methods")
    assert "100 resamples" in methods.findtext("p") and len(methods.findall(".//li")) == 6
    assert str(report.parent) not in text
    awkward.close()
    shutil.copy(awkward.path, tmp_path)
    monkeypatch.chdir(tmp_path)
    for line in filter(None, methods.findtext("pre").splitlines()):
        assert run(shlex.split(line)[1:]) == 0, line
    assert (tmp_path / "report.html").read_text("utf-8") == text


def test_a_group_that_cannot_be_tested_says_why(report, awkward, tmp_path):
    assert "The target is one text" in report.read_text("utf-8")
    with pytest.raises(DataError, match="one text"):
        awkward.report("absent", output=tmp_path / "a.html", target="year = 1990")
    assert list(tmp_path.iterdir()) == []


def test_no_lines_means_no_running_text(awkward, tmp_path):
    awkward.report("own1", output=tmp_path / "a.html", lines=0, by="", resamples=0)
    page = lxml.html.parse(tmp_path / "a.html").getroot()
    assert page.get_element_by_id("concordances").text == "[]"
    assert "Concordance" not in [heading.text for heading in page.iter("h3")]


def test_a_database_of_counts_has_a_report(passives, tmp_path):
    passives.report("pass", output=tmp_path / "a.html", target="corpus = 'LOB'")
    page = lxml.html.parse(tmp_path / "a.html").getroot()
    assert page.findtext(".//header/p") == "passives.duckdb: 2,499 texts, 510,763 verbs"
    assert [heading.text for heading in page.iter("h3")][:2] == [
        "Rates",
        "The texts that weigh most",
    ]


def test_a_wrong_file_is_refused(awkward, tmp_path):
    for output, message in ((awkward.path, "is an input"), (tmp_path / "a.csv", r"\.html")):
        with pytest.raises(UsageError, match=message):
            awkward.report("cat", output=output)
