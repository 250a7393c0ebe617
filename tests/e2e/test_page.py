"""The live page in Chromium. SACCADE_SCREENSHOTS names a folder for pictures of it."""

import os
import shutil

import pytest
from live_run import (
    EMPTY,
    FRAMES_TO_SETTLE,
    SIDE,
    LiveRun,
    eventually,
    face_frame,
    from_pipe,
    write_sources,
    write_visit,
)

if not os.environ.get("SACCADE_TEST_BROWSER"):
    pytestmark = pytest.mark.skip(reason="SACCADE_TEST_BROWSER is not set; `.ci/run live` sets it")


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def each(self, selector, expression="e.textContent"):
        script = f"return [...document.querySelectorAll(arguments[0])].map(e => {expression})"
        return self.driver.execute_script(script, selector)

    def resize(self, width, height):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 600}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def await_moving_pictures(self, selector="img"):
        eventually(lambda: set(self.each(selector, "e.naturalWidth")) == {SIDE})
        earlier = set(self.each(selector, "e.src"))
        eventually(lambda: earlier.isdisjoint(self.each(selector, "e.src")))

    def check(self, name, port):
        """It fits the screen, has met no error, and has asked only its own server."""
        if folder := os.environ.get("SACCADE_SCREENSHOTS"):
            self.driver.save_screenshot(f"{folder}/{name}.png")
        assert self.each("html", "e.scrollWidth <= e.clientWidth")[0]
        assert not self.driver.get_log("browser")
        loaded = self.driver.execute_script("return performance.getEntriesByType('resource')")
        assert loaded and all(f"127.0.0.1:{port}/" in entry["name"] for entry in loaded)


@pytest.fixture(scope="module")
def chromium():
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    options = webdriver.ChromeOptions()
    for argument in ("--headless=new", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage"):
        options.add_argument(argument)
    # The browser itself is to reach nothing but loopback.
    options.add_argument("--no-proxy-server")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


@pytest.fixture
def browser(chromium):
    chromium.get("about:blank")
    chromium.get_log("browser")
    made = Browser(chromium)
    made.resize(1440, 900)
    return made


@pytest.mark.parametrize("address", ["127.0.0.1:%d/?token=sesame", "me:sesame@127.0.0.1:%d/"])
def test_one_source_behind_a_token(start, browser, portrait, address):
    zone = "<b>mat"
    options = ("--serve", "0", "--zone", f"{zone}=0,0,1,0,1,1,0,1")
    run = from_pipe(start, *options, env={**os.environ, "SACCADE_SERVE_TOKEN": "sesame"})
    with run.showing(face_frame(portrait)):
        browser.driver.get("http://" + address % run.port)
        browser.await_moving_pictures()
        eventually(lambda: browser.each(".stay") == ["here"])
        assert browser.each("article h2") == ["cam0"]
        assert browser.each(".faces") == ["1"]
        assert browser.each(".budget") == ["1000.0 ms"]
        assert browser.each("path.held", "e.getBBox().width")[0] > 1
        assert browser.each(".zones") == [zone] and not browser.each(".zones b")
        browser.check("one", run.port)
    run.send(EMPTY, FRAMES_TO_SETTLE)
    eventually(lambda: browser.each(".stay")[0].endswith(" s"))
    run.finish()
    eventually(lambda: browser.each(".state") == ["Offline"])


def test_eight_sources_all_move_on_a_desktop_and_a_phone(start, browser, portrait, tmp_path):
    names = ["door", "Tür 2", "x" * 63, *(f"hall.{index}" for index in range(5))]
    clip = write_visit(tmp_path / "visit.y4m", portrait)
    settings = write_sources(tmp_path / "eight.ini", names, clip)
    run = LiveRun(start, "--config", settings, "--serve", "0", "--on-overload", "queue")
    browser.resize(1920, 1200)
    browser.driver.get(f"http://127.0.0.1:{run.port}/")
    eventually(lambda: browser.each("article h2") == names)
    browser.await_moving_pictures()
    eventually(lambda: len(browser.each("#visits li")) >= 8)
    browser.check("eight", run.port)
    browser.resize(360, 740)
    browser.await_moving_pictures("article:first-child img")
    assert browser.each("html", "e.scrollWidth") == [360]
    browser.check("phone", run.port)
    browser.each("article:last-child", "e.scrollIntoView()")
    browser.await_moving_pictures("article:last-child img")
    run.finish()
