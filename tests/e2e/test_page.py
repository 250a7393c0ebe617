"""The live page in Chromium. SACCADE_SCREENSHOTS names a folder for pictures of it."""

import json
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
    visit_lines,
    write_sources,
    write_visit,
)
from PIL import Image

if not os.environ.get("SACCADE_TEST_BROWSER"):
    pytestmark = pytest.mark.skip(reason="SACCADE_TEST_BROWSER is not set; `.ci/run live` sets it")


MOUSE = {"press": "mousePressed", "move": "mouseMoved", "release": "mouseReleased"}
LABELS_COVER_SOMEBODY = """[...e.querySelectorAll('.label')].some(label =>
    [...e.querySelectorAll('rect.person')].some(person => {
      const [a, b] = [label.getBBox(), person.getBBox()];
      return a.x < b.x + b.width && b.x < a.x + a.width &&
             a.y < b.y + b.height && b.y < a.y + a.height;
    }))"""
FINGER = {"press": "touchStart", "move": "touchMove", "release": "touchEnd"}


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def each(self, selector, expression="e.textContent"):
        script = f"return [...document.querySelectorAll(arguments[0])].map(e => {expression})"
        return self.driver.execute_script(script, selector)

    def resize(self, width, height):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 600}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def click(self, selector):
        self.driver.find_element("css selector", selector).click()

    def stroke(self, pointer, *points):
        """Presses at the first, in fractions of the edited picture, and lets go at the last."""
        box = self.each("#easel .picture", "e.getBoundingClientRect().toJSON()")[0]
        steps = ["press", *["move"] * (len(points) - 1), "release"]
        for step, (x, y) in zip(steps, [*points, points[-1]]):
            at = {"x": box["x"] + x * box["width"], "y": box["y"] + y * box["height"]}
            if pointer == "mouse":
                event = {"type": MOUSE[step], "button": "left", "clickCount": 1, **at}
                self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", event)
            else:
                event = {"type": FINGER[step], "touchPoints": [] if step == "release" else [at]}
                self.driver.execute_cdp_cmd("Input.dispatchTouchEvent", event)

    def await_ini(self, *expected):
        """Each is what a line has before its numbers, and then those."""

        def matches(line, start, *numbers):
            found = line[len(start) :].rstrip('"').split(",") if line.startswith(start) else []
            return [float(text) for text in found] == pytest.approx(numbers, abs=0.01)

        def look():
            lines = self.each("#ini", "e.value")[0].splitlines()
            pairs = zip(lines, expected)
            return len(lines) == len(expected) and all(matches(a, *b) for a, b in pairs)

        eventually(look)

    def await_moving_pictures(self, selector=".picture img"):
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
        assert browser.each(".present") == ["1"]
        assert browser.each(".budget") == ["1000.0 ms"]
        assert browser.each("path.held", "e.getBBox().width")[0] > 1
        assert browser.each(".zones") == [zone] and not browser.each(".zones b")
        eventually(lambda: browser.each(".thumbnail img", "e.naturalWidth") == [112])
        assert browser.each(".overlay text") == [zone, "#1"]
        assert browser.each(".overlay", LABELS_COVER_SOMEBODY) == [False]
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
    browser.await_moving_pictures("article:first-child .picture img")
    assert browser.each("html", "e.scrollWidth") == [360]
    browser.check("phone", run.port)
    browser.each("article:last-child", "e.scrollIntoView()")
    browser.await_moving_pictures("article:last-child .picture img")
    run.finish()


def draw_regions(browser, pointer):
    browser.click(".draw")
    ignored = ("ignore = ", 0, 0.9, 0.1, 0.9, 0, 1)
    browser.await_ini(ignored)

    browser.click("[data-tool=zone]")
    for corner in ((0.1, 0.1), (0.7, 0.1), (0.4, 0.7), (0.1, 0.1)):
        browser.stroke(pointer, corner)
    browser.await_ini(ignored, ("zone = zone1=", 0.1, 0.1, 0.7, 0.1, 0.4, 0.7))
    browser.stroke(pointer, (0.4, 0.3), (0.45, 0.3), (0.5, 0.3))
    browser.stroke(pointer, (0.5, 0.7), (0.4, 0.8), (0.2, 0.8))
    browser.stroke(pointer, (0.5, 0.45), (0.6, 0.6), (0.8, 0.8))
    name = browser.driver.find_element("css selector", "li.zone input")
    name.clear()
    name.send_keys("Tür #1 <b>")
    zone = ('zone = "Tür #1 <b>=', 0.2, 0.1, 0.8, 0.1, 0.8, 0.8, 0.2, 0.8)
    browser.await_ini(ignored, zone)

    browser.click("[data-tool=line]")
    browser.stroke(pointer, (0.5, 0.05), (0.5, 0.5), (0.5, 0.95))
    browser.click("li.line .flip")
    browser.await_ini(ignored, zone, ("line = line1=", 0.5, 0.95, 0.5, 0.05))
    arrow = browser.each("#easel path.line", "e.getBBox().x - e.parentNode.clientWidth / 2")[0]
    assert abs(arrow) < 3, "the arrow leaves the line to the right"


@pytest.mark.parametrize("pointer", ["mouse", "finger"])
def test_a_run_takes_the_regions_that_were_drawn(
    saccade, start, browser, portrait, tmp_path, pointer
):
    run = from_pipe(start, "--serve", "0", "--ignore", "0,0.9,0.1,0.9,0,1")
    if pointer == "finger":
        browser.resize(390, 844)
    with run.showing(face_frame(portrait)):
        browser.driver.get(f"http://127.0.0.1:{run.port}/")
        browser.await_moving_pictures()
        draw_regions(browser, pointer)
        browser.check(f"editor-{pointer}", run.port)
    assert [region["kind"] for region in run.json("/regions.json")["cam0"]] == ["ignore"]
    run.finish()

    (tmp_path / "drawn.ini").write_text(browser.each("#ini", "e.value")[0], encoding="utf-8")
    head = portrait.crop((80, 0, 380, 300)).resize((150, 150)).convert("L")
    with (tmp_path / "walk.y4m").open("wb") as clip:
        clip.write(b"YUV4MPEG2 W400 H200 F30:1 Cmono XCOLORRANGE=FULL\n")
        for left in range(10, 250, 8):
            frame = Image.new("L", (400, 200), 110)
            frame.paste(head, (left, 30))
            clip.write(b"FRAME\n" + frame.tobytes())
    options = ("--config", "drawn.ini", "--pace", "none", "--events", "-")
    events = {event["event"]: event for event in saccade("run", "walk.y4m", *options).log}
    assert events["left"]["zones"] == ["Tür #1 <b>"]
    assert (events["crossed"]["line"], events["crossed"]["direction"]) == ("line1", "in")


def test_earlier_days_and_the_cause_of_misses(start, browser, tmp_path):
    gone = "<i>yard"
    lines = [visit_lines(gone, 1, "2020-03-01T08:15:00.000Z"), "damaged\n"]
    lines += [
        visit_lines("cam0", n + 1, f"2020-03-03T{9 + n // 60:02}:{n % 60:02}:00.000Z")
        for n in range(70)
    ]
    crossing = {"event": "crossed", "source": "cam0", "id": 70, "line": "gate", "direction": "in"}
    lines.append(json.dumps({**crossing, "utc": "2020-03-03T10:09:01.000Z"}) + "\n")
    (tmp_path / "events.jsonl").write_text("".join(lines))
    options = ("--serve", "0", "--events", "events.jsonl", "--deadline", "1us")
    run = from_pipe(start, *options, env={**os.environ, "TZ": "UTC"})
    with run.showing(EMPTY):
        browser.driver.get(f"http://127.0.0.1:{run.port}/")
        eventually(lambda: browser.each("#totals dd") == ["70", "1 in 0 out"])
        eventually(lambda: browser.each(".state")[0].startswith("Misses: "))
        assert "--" in browser.each(".advice")[0]
    assert browser.each("#hours div", "e.title")[10] == "10:00  10 visits, 1 in, 0 out"
    assert "1 damaged line" in browser.each("#history-note")[0]
    browser.click("#earlier")
    eventually(lambda: len(browser.each("#visits li")) == 70)
    assert browser.each("#earlier", "e.hidden") == [True]
    browser.click("#previous-day")
    eventually(lambda: browser.each(".who") == [f"#1 {gone}"])
    assert browser.each("#source-choice option") == ["All sources", "cam0", gone]
    browser.click("#source-choice option[value=cam0]")
    eventually(lambda: not browser.each("#visits li"))
    browser.check("history", run.port)
    run.finish()
