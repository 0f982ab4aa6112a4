import shutil

import pytest

import regr

# Without these, Chromium itself calls its maker.
QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser):
    """Open a file, offline. The test fails if the page asks for anything else, logs anything or opens a dialog."""
    context, complaints = browser.new_context(offline=True), []

    def visit(path, fragment="", width=1100):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("request", lambda request: request.url.startswith(path.as_uri()) or complaints.append(request.url))
        for event in ("pageerror", "console", "dialog"):
            page.on(event, lambda what: complaints.append(str(what)))
        page.goto(f"{path.as_uri()}#{fragment}")
        page.wait_for_selector("main > *, iframe, pre")
        return page

    yield visit
    context.close()
    assert not complaints


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    def written(*arguments, **options):
        path = tmp_path_factory.mktemp("report") / "report.html"
        regr.write_report(*arguments, output=path, **options)
        return path

    return written
