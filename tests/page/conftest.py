import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.page.visitor import Visitor
from tests.servers import need

expect.set_options(timeout=30_000)


# Not for the whole session, since Playwright keeps an event loop running on this thread.
@pytest.fixture(scope="module")
def browser():
    found = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    path = need(found, "Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser, server):
    """Opens the page. The test fails if the browser has had anything to complain of."""
    visitors = []

    def open_page(url=server.url, **context):
        visitors.append(Visitor(browser.new_context(**context).new_page(), url))
        return visitors[-1]

    yield open_page
    for visitor in visitors:
        visitor.page.context.close()
    assert [complaint for visitor in visitors for complaint in visitor.complaints] == []


@pytest.fixture
def visitor(visit):
    return visit()
