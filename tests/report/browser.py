"""Opens an HTML report in the Chromium on PATH.

To take its picture: python tests/report/browser.py reports/matrix.html docs/matrix.png
"""

import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

WIDE = {"width": 1440, "height": 900}
NARROW = {"width": 375, "height": 740}


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if program is None:
        raise RuntimeError("Neither chromium nor google-chrome is on PATH. Install one of them.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])


def screenshot(html, png):
    """The top of the page: the table of clients."""
    with chromium() as browser:
        page = browser.new_page(viewport=WIDE, offline=True)
        page.goto(html.resolve().as_uri())
        grid = page.locator("#clients").bounding_box()
        top = {"x": 0, "y": 0, "width": WIDE["width"], "height": grid["y"] + grid["height"] + 24}
        page.screenshot(path=png, full_page=True, clip=top)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    screenshot(*map(Path, sys.argv[1:]))
