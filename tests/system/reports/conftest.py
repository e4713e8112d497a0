"""What the tests of pages share."""

import pytest

from harness.browser import chromium
from harness.pages import first_format, write_page


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def show(browser, tmp_path):
    """Opens a command's page on some profiles. It must log nothing, and ask for nothing."""

    def open_page(command, *profiles, options=(), **screen):
        browser.open(write_page(tmp_path, command, profiles, options), **screen)
        return browser

    yield open_page
    assert browser.errors() == []
    assert [url for url in browser.requests() if url != browser.url] == []


@pytest.fixture
def old():
    return first_format()
