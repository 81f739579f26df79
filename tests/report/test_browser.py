"""The HTML report in headless Chromium, with every host name unresolvable."""

import os
import shutil

import pytest
from fake_results import FAILED, fork, make_results, method, view

from centerbench.report import write_report

CHROMIUM, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")
if not (CHROMIUM and DRIVER):
    pytest.skip("chromium and chromium-driver are not installed", allow_module_level=True)
webdriver = pytest.importorskip("selenium.webdriver")

HOSTILE = "</script><img src=x onerror=alert(1)>"
FLAGS = [
    "--headless=new",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-extensions",
    "--disable-sync",
    "--no-first-run",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
    "--window-size=1100,900",
]
PIXELS = """
const canvas = document.getElementById("view"), [r, g, b] = arguments[0];
const data = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
let count = 0;
for (let i = 0; i < data.length; i += 4) count += data[i] == r && data[i + 1] == g && data[i + 2] == b;
return count;
"""
TRUE, FALSE = (0x56, 0xB4, 0xE9), (0xFF, 0x5A, 0x36)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    scores = {
        "a|b_<i>&": [{"f1_r1": 0.9, "betti0_error": 10}, {"f1_r1": 0.8, "betti0_error": 10}],
        "=1+1": [{"f1_r1": 0.7}] * 2,
        method(HOSTILE, hardware="card"): [{"f1_r1": 0.6, "betti0_error": 9}] * 2,
        "fragile": [{"f1_r1": 0.5, "betti0_error": 0}, FAILED],
    }
    results = make_results(scores, view=view, prediction=lambda method, case: fork(3 * (case == "case001")))
    out, alone = tmp_path_factory.mktemp("report"), tmp_path_factory.mktemp("alone")
    write_report(results, out)
    shutil.copy(out / "report.html", alone)

    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as driver:
        driver.get((alone / "report.html").as_uri())
        yield driver


def find(browser, selector):
    return browser.find_element("css selector", selector)


def names(browser):
    return browser.execute_script(
        "return [...document.querySelector('tbody').rows].map(row => row.cells[1].textContent)"
    )


def test_the_page_needs_nothing_else_and_logs_no_error(browser):
    widths = browser.execute_script("return [...document.images].map(image => image.naturalWidth)")
    assert len(widths) == 8 and all(widths)
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert browser.get_log("browser") == []


def test_tables_sort_by_value_with_blanks_last(browser):
    assert names(browser) == ["a|b_<i>&", "=1+1", HOSTILE, "fragile"]
    find(browser, "th:nth-child(4) button").click()
    assert names(browser) == [HOSTILE, "a|b_<i>&", "fragile", "=1+1"]
    find(browser, "th:nth-child(4) button").click()
    assert names(browser) == ["fragile", "a|b_<i>&", HOSTILE, "=1+1"]
    find(browser, "th:nth-child(1) button").click()
    assert names(browser) == ["a|b_<i>&", "=1+1", HOSTILE, "fragile"]


def test_times_from_different_hardware_cannot_be_sorted(browser):
    assert find(browser, "th:nth-child(5)").text == "Time (s)"
    assert not find(browser, "th:nth-child(5) button").is_enabled()


def test_the_view_turns_and_shows_the_chosen_scene_and_layers(browser):
    def picture():
        return browser.execute_script("return document.getElementById('view').toDataURL()")

    def count(color):
        return browser.execute_script(PIXELS, color)

    assert count(TRUE) > 100 and count(FALSE) == 0
    canvas, pictures = find(browser, "#view"), [picture()]
    browser.execute_script("arguments[0].scrollIntoView()", canvas)
    webdriver.ActionChains(browser, duration=0).drag_and_drop_by_offset(canvas, 80, 30).perform()
    pictures.append(picture())
    canvas.send_keys(webdriver.Keys.ARROW_LEFT)
    assert len({*pictures, picture()}) == 3

    worst = find(browser, "#scene option:nth-child(2)")
    assert worst.text.startswith("a|b_<i>&. Worst case, case001")
    worst.click()
    assert count(TRUE) == 0 and count(FALSE) > 100
    find(browser, "#layers input[value=false]").click()
    assert count(FALSE) == 0
