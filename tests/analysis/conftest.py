import shutil
import threading
from contextlib import ExitStack

import pytest
from playwright.sync_api import sync_playwright
from support import do_without

from rlexp.analysis.dashboard import Dashboard
from rlexp.analysis.live import LiveData

NO_NETWORK = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-pings",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        do_without("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=NO_NETWORK)


@pytest.fixture
def page(browser):
    """A tab that must end with a clean console, having asked for nothing from elsewhere."""
    page = browser.new_page(viewport={"width": 1360, "height": 900})
    page.set_default_timeout(90_000)
    complaints, urls = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda request: urls.append(request.url))
    yield page
    page.close()
    assert complaints == []
    assert all(url.startswith(("file:", "http://127.0.0.1:")) for url in urls)


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def start(folder):
            server = stack.enter_context(Dashboard(LiveData([folder], None), 0))
            threading.Thread(target=server.serve_forever, args=(0.05,)).start()
            stack.callback(server.shutdown)
            return server

        yield start
