"""The live page and the report, in a real browser."""

import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from pemfc_edge.control import Mark
from tests.operator.helpers import PATIENCE_S, RAISED, START, made_up_tick, program

OFFLINE = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
MARKUP = '<img src=x onerror="document.title=1">'
TOKEN = "a-long-and-secret-token"

expect.set_options(timeout=PATIENCE_S * 1000)


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE.split())


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a breach of the page's policy, or a call to the outside."""
    problems = []
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE_S * 1000)
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and problems.append(line))
        outside = re.compile(r"^https?://(?!127\.0\.0\.1[:/])")
        context.route(outside, lambda route: problems.append(route.request) or route.abort())
        yield page
    assert not problems


def test_the_demos_buttons_provoke_and_cure_and_a_lost_daemon_is_unmistakable(page, spawn):
    command = "-m pemfc_edge demo --port 0 --speed 100 --stay"
    demo = spawn(sys.executable, *command.split(), stdout=subprocess.PIPE, text=True)
    page.goto(re.search(r"http://127\S+/", demo.stdout.readline())[0], wait_until="commit")
    expect(page.get_by_text("Simulated rig")).to_be_visible()
    expect(page.locator("#clock")).not_to_be_empty()
    page.click("text=Provoke air starvation")
    expect(page.locator("#toast")).to_have_text("Provoked air starvation.")
    expect(page.locator("#verdict")).to_contain_text("Halve the current")
    page.click("#demo >> text=Cure")
    expect(page.locator("#headline")).to_have_text("The stack is well")
    expect(page.locator("#remarks")).to_contain_text("Came and went unseen")
    page.click("#ack-all")
    expect(page.locator("#alarms")).to_have_text("None")
    demo.terminate()
    expect(page.locator("#headline")).to_have_text("No contact with the monitor")


def test_a_phone_shows_the_warning_and_acts_with_the_token(page, served):
    served.start(web={"token": TOKEN, "title": MARKUP}).run(130)
    served.command(Mark(MARKUP))
    served.rig.provoke("flooding")
    served.until(lambda status: status.active("flooding"))
    served.daemon.desk.age_s = lambda: 0  # The test holds the rig still.
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(served.url)
    expect(page.locator("#headline")).to_have_text("Flooding warning")
    expect(page.locator("#advice")).to_be_in_viewport(ratio=1)
    expect(page.locator("#events")).to_contain_text(MARKUP)
    expect(page.locator(".plot:has(.js-line)")).to_have_count(6)
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    page.click("text=30 d")
    hours = "document.querySelector('.plot').layout.xaxis.range.map((time) => +new Date(time))"
    page.wait_for_function(f"() => {hours}.reduce((start, end) => end - start) > 29 * 864e5")

    with served.ticking():
        page.click("#alarms button")
        page.fill("#token input", TOKEN)
        page.click("text=Continue")
        expect(page.locator("#toast")).to_contain_text("Acknowledged flooding")
        page.fill("#note input", "purged by hand")
        page.click("text=Save")
        expect(page.locator("#events")).to_contain_text("purged by hand")

    served.daemon.desk.age_s = lambda: 60
    expect(page.locator("#headline")).to_have_text("The monitor has stalled")


def test_a_report_draws_with_no_network(page, archive):
    archive.record(made_up_tick(START + s, *[RAISED] * (s == 50)) for s in range(100))
    archive.cli("report", "--out", archive.folder / "report.html")
    page.goto((archive.folder / "report.html").as_uri())
    expect(page.locator(".js-plotly-plot:has(.js-line)")).to_have_count(2)
