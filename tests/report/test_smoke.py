"""One walk through the whole report, in Chromium and in Firefox.

Playwright needs its own build of Firefox, or one newer than Debian's. So Mozilla's Marionette drives the system's.
"""

import shutil
from time import monotonic, sleep

import pytest

from tests.report.programs import PLAIN, SENTENCES, employer

PATIENCE = 30  # seconds, for a busy machine

# Marionette turns off updates, telemetry and the like. With no names to look up, nothing else can call home either.
QUIET_FIREFOX = {"network.dns.disabled": True, "network.proxy.type": 0, "network.trr.mode": 5}
PAGE_MESSAGES = """
    const messages = Services.console.getMessageArray().filter((each) => each instanceof Ci.nsIScriptError);
    return messages.filter((each) => each.sourceName.startsWith("file:")).map((each) => each.errorMessage);
"""


class ChromiumTab:
    def __init__(self, page):
        self.run = page.evaluate
        self.click = lambda selector: page.locator(selector).first.click()
        self.type = page.keyboard.type
        self.reload = page.reload
        self.back = page.go_back


class FirefoxTab:
    def __init__(self, marionette):
        self._marionette = marionette
        self.reload = marionette.refresh
        self.back = marionette.go_back

    def run(self, expression):
        return self._marionette.execute_script(f"return {expression}")

    def click(self, selector):
        self._marionette.find_element("css selector", selector).click()

    def type(self, text):
        self._marionette.get_active_element().send_keys(text)


@pytest.fixture(scope="module")
def report(written):
    return written(employer(), [*SENTENCES, *[PLAIN] * 30])


@pytest.fixture
def chromium(visit, report):
    return ChromiumTab(visit(report))


@pytest.fixture
def firefox(report, tmp_path, monkeypatch):
    """The test fails if the page logs an error or a warning, as it does for anything that its policy refuses."""
    driver = pytest.importorskip("marionette_driver.marionette")
    if not (path := shutil.which("firefox-esr")):
        pytest.skip("needs firefox-esr on PATH")
    monkeypatch.setenv("MOZ_REMOTE_SETTINGS_DEVTOOLS", "1")  # or a release build keeps its own server of settings
    folders = {"workspace": str(tmp_path), "gecko_log": str(tmp_path)}
    marionette = driver.Marionette(bin=path, app="fxdesktop", port=0, headless=True, prefs=QUIET_FIREFOX, **folders)
    try:
        marionette.start_session()
        marionette.timeout.implicit = PATIENCE
        marionette.navigate(report.as_uri())
        yield FirefoxTab(marionette)
        with marionette.using_context("chrome"):
            assert marionette.execute_script(PAGE_MESSAGES) == []
    finally:
        marionette.cleanup()


def shows(tab, selector, *expected):
    """Wait until the elements have these texts."""
    deadline = monotonic() + PATIENCE
    script = f"[...document.querySelectorAll({selector!r})].map((each) => each.textContent.trim())"
    while tab.run(script) != list(expected) and monotonic() < deadline:
        sleep(0.05)
    assert tab.run(script) == list(expected)


@pytest.mark.parametrize("name", ["chromium", "firefox"])
def test_every_view_draws_and_the_address_follows(request, name):
    tab = request.getfixturevalue(name)
    shows(tab, "figure .legend b", "Epoch 1")
    tab.click("[aria-label^='works, recall with inference']")
    shows(tab, "[role=status] b", "1 miss of works")

    tab.click("[role=status] button")
    tab.type('"at ÁCME"')
    shows(tab, "mark", "at", "Acme")
    tab.click("button.added")
    shows(tab, ".why h3", "Why firm(Acme)?")
    tab.reload()
    shows(tab, ".why dd > span > .axiom", "works Range firm")
    shows(tab, ".fact[aria-expanded=true]", "+firm")
    mark = tab.run("document.querySelector('button.added').getBoundingClientRect().toJSON()")
    word = tab.run("[...document.querySelectorAll('.word')].at(-1).getBoundingClientRect().toJSON()")
    assert (mark["left"], mark["right"]) == pytest.approx((word["left"], word["right"]), abs=1)
    assert mark["top"] >= word["bottom"]

    tab.click("nav a:last-child")
    shows(tab, ".predicted .name", "people", "firm", "works")
    tab.click(".predicted .name")
    shows(tab, ".selected .ratios b", "100.0", "100.0")
    tab.back()
    shows(tab, ".selected")
    tab.back()
    shows(tab, ".why:not([hidden]) h3", "Why firm(Acme)?")
    tab.back()
    shows(tab, ".why:not([hidden]) h3")
    for status in ("33 samples", "1 miss of works"):
        tab.back()
        shows(tab, "[role=status] b", status)
