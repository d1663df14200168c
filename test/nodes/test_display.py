"""The theatre's page in Chromium, against a real monitor and a real `surgwf display`."""

import re
import shutil
import signal
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright
from rig import until
from surgwf_ros.msg import PringleState

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
expect.set_options(timeout=30_000)
MARKUP = '<img src=x onerror="document.title=1"><b>&amp;'
NOTE_TONES = """
    window.tones = [];
    const start = OscillatorNode.prototype.start;
    OscillatorNode.prototype.start = function (when) {
        tones.push(this.frequency.value);
        start.call(this, when);
    };
"""
HIGH_HZ = 880
OUTAGE_HZ = 392


@pytest.fixture(scope="module")
def browser():
    flags = ["--autoplay-policy=document-user-activation-required"]
    flags.append("--host-resolver-rules=MAP rebound.invalid 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture
def page(browser):
    context = browser.new_context(viewport={"width": 1920, "height": 1080})
    context.add_init_script(NOTE_TONES)
    errors = []
    context.on("weberror", lambda error: errors.append(error.error))
    yield context.new_page()
    context.close()
    assert errors == []


def start_display(rig, *options, port=0):
    started = rig.log.count("Display:")
    process = rig.run("display", "--port", port, *options)
    return process, until(lambda: re.findall(r"Display: (\S+)\n", rig.log)[started:])[0]


def tap(page, *names):
    for name in names:
        page.get_by_role("button", name=name).click()


def hears(page, hertz):
    until(lambda: hertz in page.evaluate("tones"))


def test_each_button_reaches_the_monitor(rig, page):
    _, address = start_display(rig)
    rig.monitor(clamp_limit_s=100, clamp_warning_s=0, video_timeout_s=600, lost_after_s=600)
    page.goto(address)
    state = page.locator("#clamp-state")
    tap(page, "Clamp on")
    expect(state).to_have_text("clamp closed")

    tap(page, "On since…", "+1 min", "+10 s", "Set the clock")
    expect(page.locator("#clock-note")).to_contain_text("over the limit of 1:40")
    assert until(lambda: rig.pringle[-1].clamp_elapsed_s >= 130)
    expect(page.locator("#alerts li").first).to_contain_text("high")
    hears(page, HIGH_HZ)
    tap(page, "Acknowledge")
    expect(page.locator("#alerts li").first).to_contain_text("acknowledged")

    tap(page, "Clamp off", "Cancel")
    page.get_by_role("button", name="Clamp off").dblclick()
    assert "clamp off" not in rig.log
    tap(page, "Yes, it is off")
    expect(state).to_have_text("clamp open")
    tap(page, "Undo")
    expect(state).to_have_text("clamp closed")
    expect(page.locator("#cycle")).to_have_text("cycle 1")
    expect(page.locator("#clock-note")).to_contain_text("over the limit")

    for width, height in ((1920, 1080), (1180, 820), (820, 1180), (360, 740)):
        page.set_viewport_size({"width": width, "height": height})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        for part in ("#digits", "#alerts li >> nth=0", "#on", "#new-case"):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99)

    tap(page, "New case")
    page.get_by_label("Name of the next case").fill(MARKUP)
    tap(page, "Start the next case")
    expect(page.locator("#case-id")).to_have_text(MARKUP)
    expect(page.locator("#reply")).to_have_text(f"started {MARKUP}")
    assert page.locator("b, img[onerror]").count() == 0
    until(lambda: (rig.pringle[-1].case_id, rig.pringle[-1].cycle) == (MARKUP, 0))


def test_a_late_page_shows_the_workflow_so_far_answers_a_question_and_gets_the_picture(rig, page, clip):
    rig.monitor(rate_hz=1, video_timeout_s=600)
    assert rig.run("replay", clip, "--speed", 0).wait(120) == 0
    page.goto(start_display(rig)[1])
    expect(page.locator(".ribbon").first).to_have_text(re.compile("Preparing.*Knotting"))
    expect(page.locator("#forecast")).to_contain_text(re.compile("ends in|no forecast"))

    overlay = f"{rig.namespace}/overlay"
    assert rig.node.count_subscribers(overlay) == 0
    tap(page, "Show picture")
    expect(page.locator("#picture img")).to_have_js_property("naturalWidth", 960)
    tap(page, "Hide picture")

    rig.answer(rig.publisher())  # Live video after a replay makes the monitor ask about the clock.
    expect(page.locator("#alerts")).to_contain_text("Is the clamp on?")
    tap(page, "No, it is off")
    expect(page.get_by_text("Is the clamp really off?")).to_be_visible()
    tap(page, "Cancel", "Yes, it is on")
    expect(page.locator("#alerts")).not_to_contain_text("Is the clamp on?")
    until(lambda: rig.pringle[-1].set_by_team and rig.pringle[-1].clamp == PringleState.CLAMP_CLOSED)
    until(lambda: rig.node.count_subscribers(overlay) == 0)


def test_a_dead_monitor_or_link_leaves_no_clock_and_the_page_comes_back(rig, page, tmp_path):
    token = ("--token-file", tmp_path / "token")
    display, address = start_display(rig, *token)
    monitor = rig.monitor()
    rig.call("correct_clamp", clamped=True, seconds_ago=300.0)
    # Playwright's own reading of a page counts as a touch, so the page reports this one itself.
    page.add_init_script(
        "setTimeout(() => console.log('muted', !document.getElementById('muted').hidden), 1500)"
    )
    with page.expect_console_message(lambda message: message.text.startswith("muted")) as muted:
        page.goto(address.split("#")[0])
    assert muted.value.text == "muted true"
    outage = page.locator("#outage")
    expect(outage).to_contain_text("needs the display's token")
    page.goto(address)
    digits = page.locator("#digits")
    expect(digits).to_be_visible()
    tap(page, "Test sound")
    expect(page.locator("#muted")).to_be_hidden()

    rig.stop(monitor, signal.SIGKILL)
    expect(outage).to_contain_text("the monitor is silent")
    expect(outage).to_contain_text(re.compile(r"Last known, .*clamp closed, \d:\d\d of 15:00"))
    expect(digits).to_be_hidden()
    expect(page.locator("#on")).to_be_disabled()
    hears(page, OUTAGE_HZ)
    tap(page, "Silence")
    rig.monitor()
    expect(digits).to_be_visible()
    expect(page.locator("#notes")).to_contain_text("resumed after a restart")

    # A link that hangs gives no error. The page's clock is moved by hand, so the 3 s hold on a busy machine.
    page.clock.install()
    page.reload()
    expect(digits).to_be_visible()
    display.send_signal(signal.SIGSTOP)
    page.clock.run_for(2900)
    shown = (outage.is_visible(), digits.is_visible())
    rig.stop(display, signal.SIGKILL)
    assert shown == (True, False)
    start_display(rig, *token, port=urlsplit(address).port)
    expect(digits).to_be_visible()


def test_another_site_can_neither_read_the_display_nor_press_its_buttons(rig, page, tmp_path):
    _, address = start_display(rig)
    rig.monitor()
    view = until(lambda: (seen := page.request.get(f"{address}api/view").json())["live"] and seen)
    press = {"button": "on", "case_id": view["live"]["case_id"], "made_s": view["made_s"]}
    (tmp_path / "index.html").write_text(f'<iframe src="{address}"></iframe>')
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        site.shutdown()
    assert page.frames[1].locator("#on").count() == 0
    outcomes = page.evaluate(
        """async ([address, press]) => {
            const post = { method: "POST", body: JSON.stringify(press) };
            const tries = await Promise.allSettled([
                fetch(`${address}api/view`),
                fetch(`${address}api/picture`, { mode: "no-cors" }),
                fetch(`${address}api/press`, { ...post, mode: "no-cors" }),
                fetch(`${address}api/press`, { ...post, headers: { "Content-Type": "application/json" } }),
            ]);
            return tries.map((outcome) => outcome.status);
        }""",
        [address, press],
    )
    assert outcomes == ["rejected"] * 4
    assert page.goto(address.replace("127.0.0.1", "rebound.invalid") + "api/view").status == 403
    assert "correct_clamp" not in rig.log
