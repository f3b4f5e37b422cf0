"""What a visitor of the app does."""

from playwright.sync_api import expect

from browser import settled

CHARTS = '[data-testid="stVegaLiteChart"]'


def go(page, title):
    page.get_by_role("link", name=title, exact=True).click()
    expect(page.locator("h1")).to_have_text(title)
    return settled(page)


def visit(page, url):
    page.goto(url)
    return settled(page)


def main_of(page):
    return page.locator('[data-testid="stMain"]')


def selection(page, label):
    return page.locator('[data-testid="stSelectbox"]', has=page.get_by_text(label, exact=True)).first.locator("input")


def text_of(page):
    return main_of(page).inner_text()


def cells_of(table):
    rows = table.evaluate(
        "table => [...table.querySelectorAll('tr')].map(row => [...row.cells].map(c => c.textContent))"
    )
    return list(map(tuple, rows))


def unfolded(page):
    """Open every folded part of the page."""
    for part in page.locator('[data-testid="stExpander"]').all():
        if not part.locator("details[open]").count():
            part.locator("summary").click()
            expect(part.locator('[data-testid="stElementContainer"]').first).to_be_visible()
            settled(page)
    return page
