"""A tab of Chromium or of Firefox behind one interface. Playwright drives only its own build of Firefox."""

import shutil
from contextlib import contextmanager

from report.browser import WIDE, chromium

_VISIBLE = "[...document.querySelectorAll(selector)].filter((each) => each.checkVisibility())"


class Tab:
    def texts(self, selector):
        """Of the elements that can be seen."""
        return self.run(f"(selector) => {_VISIBLE}.map((each) => each.textContent.trim())", selector)

    def address(self):
        return self.run("() => location.hash")

    def settle(self):
        """`hashchange` comes a moment after the address has changed."""
        self.run("() => new Promise((done) => requestAnimationFrame(() => setTimeout(done, 30)))")


class ChromiumTab(Tab):
    def __init__(self, page):
        self._page = page

    def run(self, function, argument=None):
        return self._page.evaluate(function, argument)

    def open(self, url):
        self._page.goto("about:blank")
        self._page.goto(url)

    def click(self, selector):
        self._page.locator(selector).locator("visible=true").first.click()
        self.settle()

    def choose(self, name, value):
        self._page.select_option(f"[name={name}]", value)

    def type(self, selector, text):
        self._page.locator(selector).press_sequentially(text)

    def press(self, key):
        self._page.keyboard.press(key)
        self.settle()

    def back(self):
        self._page.go_back()
        self.settle()

    def reload(self):
        self._page.reload()


class FirefoxTab(Tab):
    _KEYS = {"Tab": "\ue004", "Enter": "\ue007"}

    def __init__(self, driver):
        self._driver = driver

    def run(self, function, argument=None):
        return self._driver.execute_script(f"return ({function})(arguments[0])", [argument], sandbox=None)

    def open(self, url):
        self._driver.navigate("about:blank")
        self._driver.navigate(url)

    def click(self, selector):
        self.run(f"(selector) => {_VISIBLE}[0]", selector).click()
        self.settle()

    def choose(self, name, value):
        self._driver.find_element("css selector", f"[name={name}] [value='{value}']").click()

    def type(self, selector, text):
        self._driver.find_element("css selector", selector).send_keys(text)

    def press(self, key):
        self._driver.actions.sequence("key", "keyboard").send_keys(self._KEYS[key]).perform()
        self.settle()

    def back(self):
        self._driver.go_back()
        self.settle()

    def reload(self):
        self._driver.refresh()


@contextmanager
def chromium_tab(_):
    with chromium() as browser:
        yield ChromiumTab(browser.new_page(viewport=WIDE, offline=True))


@contextmanager
def firefox_tab(folder):
    from marionette_driver.marionette import Marionette

    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        raise RuntimeError("Neither firefox-esr nor firefox is on PATH. Install one of them.")
    driver = Marionette(
        bin=program, headless=True, port=0, workspace=str(folder), gecko_log=str(folder / "log")
    )
    try:
        driver.start_session()
        driver.set_window_rect(**WIDE)
        yield FirefoxTab(driver)
    finally:
        driver.cleanup()
