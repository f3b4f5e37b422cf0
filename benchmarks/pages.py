"""How long each page of the app takes, from the click to the last chart, in Chromium."""

import argparse
import shutil
import subprocess
import sys
import time

from playwright.sync_api import Page, sync_playwright

# The script has run, and every chart is drawn.
SETTLED = """document.querySelector('[data-test-script-state="notRunning"]')
    && !document.querySelector('[data-testid="stSkeleton"], [data-stale="true"]')
    && [...document.querySelectorAll('[data-testid="stVegaLiteChart"]')].every(c => c.querySelector('svg, canvas'))"""
DRAWN = f"title => document.querySelector('h1')?.innerText === title && {SETTLED}"


def visit(page: Page, title: str) -> float:
    started = time.monotonic()
    page.get_by_role("link", name=title, exact=True).dispatch_event("click")
    page.wait_for_function(DRAWN, arg=title)
    return time.monotonic() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store")
    parser.add_argument("--port", default="8599")
    options = parser.parse_args()
    command = [
        sys.executable,
        "-m",
        "overtune",
        "app",
        "--no-browser",
        "--store",
        options.store,
        "--port",
        options.port,
    ]
    with subprocess.Popen(command) as app, sync_playwright() as playwright:
        try:
            time.sleep(6)
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1500, "height": 900})
            started = time.monotonic()
            page.goto(f"http://127.0.0.1:{options.port}")
            page.wait_for_function(DRAWN, arg="Findings")
            print(f"Opening the app for the first time: {time.monotonic() - started:.2f} s")
            titles = page.locator('[data-testid="stSidebarNavLink"]').all_inner_texts()
            titles = [*titles[1:], titles[0]]
            first, second = ([visit(page, title) for title in titles] for _ in range(2))
            print(f"{'page':26} first  again")
            for row in zip(titles, first, second, strict=True):
                print("{:26} {:.2f} s {:.2f} s".format(*row))
        finally:
            app.kill()


if __name__ == "__main__":
    main()
