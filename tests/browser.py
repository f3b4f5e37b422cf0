"""A real Chromium, and the app for it to open."""

import os
import shutil
import subprocess
import urllib.request
from contextlib import contextmanager, suppress

import pytest
from playwright.sync_api import TimeoutError as BrowserTimeout
from playwright.sync_api import sync_playwright

from benchmarks.pages import SETTLED
from support import COMMAND, wait_until

PAGES = [
    "",
    "overtuning",
    "dataset",
    "ranks",
    "compare",
    "resampling",
    "optimizers",
    "explanations",
    "remedies",
    "publication",
    "run",
    "status",
    "sql",
]


@contextmanager
def open_browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])
        yield browser
        browser.close()


@contextmanager
def serving(command, url, **environment):
    def answers():
        with suppress(OSError), urllib.request.urlopen(url, timeout=2):
            return True

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), env=os.environ | environment, **quiet) as process:
        try:
            wait_until(answers)
            yield process
        finally:
            process.kill()


def serving_app(port, *options, **environment):
    return serving(
        [*COMMAND, "app", "--port", port, *options], f"http://127.0.0.1:{port}/_stcore/health", **environment
    )


def settled(page):
    """Waits until the script has run and every chart is drawn."""
    page.wait_for_function(f"() => document.querySelector('h1') && {SETTLED}", timeout=60_000)
    assert not page.locator('[data-testid="stException"]').all_inner_texts()
    return page


def select(page, label, option):
    box = page.locator('[data-testid="stSelectbox"]', has=page.get_by_text(label, exact=True)).first.locator("input")

    def chosen():
        # The list closes if the page scrolls or shifts while it is open.
        with suppress(BrowserTimeout):
            box.scroll_into_view_if_needed()
            box.click()
            page.get_by_role("option", name=option, exact=True).click(timeout=3000)
            return True
        page.keyboard.press("Escape")
        return False

    wait_until(chosen)


# Text that leaves its chart or ends in an ellipsis, and tables or pages that are wider than their place.
CUT_OFF = """() => {
    const main = document.querySelector('[data-testid="stMain"]'), cut = [];
    for (const chart of main.querySelectorAll('[data-testid="stVegaLiteChart"]')) {
        const frame = chart.getBoundingClientRect();
        const drawn = chart.querySelector('svg')?.getBoundingClientRect() ?? frame;
        for (const text of chart.querySelectorAll('svg text')) {
            const box = text.getBoundingClientRect();
            if (!box.width || getComputedStyle(text).opacity === '0') continue;
            const outside = [frame, drawn].some(edge => box.left < edge.left - 1 || box.right > edge.right + 1
                || box.top < edge.top - 2 || box.bottom > edge.bottom + 2);
            if (outside || text.textContent.endsWith('\\u2026')) cut.push(text.textContent);
        }
    }
    for (const wide of [main, ...main.querySelectorAll('.table, pre, .dvn-scroller')])
        if (wide.scrollWidth > wide.clientWidth + 1) cut.push('too wide: ' + wide.textContent.slice(0, 60));
    return cut;
}"""
