"""A browser for the tests of the pages."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from browser import open_browser

expect.set_options(timeout=40_000)


@pytest.fixture(scope="module")
def browser():
    with open_browser() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A page of a laptop's width, which fails the test if the app asks another host for anything."""
    page, outside = browser.new_page(viewport={"width": 1280, "height": 800}), []

    def keep_inside(route):
        outside.append(route.request.url)
        route.abort()

    page.route(lambda url: urlsplit(url).hostname != "127.0.0.1", keep_inside)
    yield page
    page.close()
    assert not outside
