"""The system's own WebKit and Firefox, driven through WebDriver at the size of a phone."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from selenium import webdriver
from selenium.common.exceptions import TimeoutException, WebDriverException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

WIDTH, HEIGHT = 390, 664

# Firefox would otherwise call its makers.
_QUIET = {
    "app.normandy.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.downloads.enabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}


def _program(*names):
    """Given a path, Selenium looks for no download of its own."""
    path = next(filter(None, map(shutil.which, names)), None)
    if not path:
        pytest.skip(f"{names[0]} is not on the path")
    return path


def _environment(home, **more):
    direct = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    return direct | {"HOME": str(home), **more}


@contextmanager
def firefox(home):
    options = webdriver.FirefoxOptions()
    options.binary_location = _program("firefox-esr", "firefox")
    options.add_argument("-headless")
    options.enable_bidi = True
    for name, value in _QUIET.items():
        options.set_preference(name, value)
    environment = _environment(home, MOZ_DISABLE_NONLOCAL_CONNECTIONS="1")
    with webdriver.Firefox(
        options, webdriver.FirefoxService(_program("geckodriver"), env=environment)
    ) as driver:
        # Its window cannot be made this narrow.
        size = {"width": WIDTH, "height": HEIGHT}
        driver.browsing_context.set_viewport(context=driver.current_window_handle, viewport=size)
        yield driver


@contextmanager
def _display():
    arguments = [_program("Xvfb"), "-displayfd", "1", "-nolisten", "tcp"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as screen:
        try:
            yield f":{int(screen.stdout.readline())}"
        finally:
            screen.terminate()


@contextmanager
def webkit(home):
    program = _program("WebKitWebDriver")
    with _display() as display:
        environment = _environment(
            home, DISPLAY=display, GDK_BACKEND="x11", NO_AT_BRIDGE="1", WEBKIT_DISABLE_COMPOSITING_MODE="1"
        )
        service = webdriver.WebKitGTKService(program, env=environment)
        with webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service) as driver:
            toolbar = driver.get_window_size()["height"] - driver.execute_script("return innerHeight")
            # Its toolbar keeps it some 450 pixels wide, like the largest phones.
            driver.set_window_size(WIDTH, HEIGHT + toolbar)
            yield driver


class Phone:
    """What a person does, by the words on the screen."""

    def __init__(self, driver, base_url):
        self.driver, self.base_url = driver, base_url

    def open(self, path):
        self.driver.get(self.base_url + path)

    def until(self, condition, what):
        """While one page gives way to the next, a driver may refuse any question."""
        try:
            return WebDriverWait(self.driver, 30, 0.05, [WebDriverException]).until(condition)
        except TimeoutException:
            pytest.fail(f"Waited for {what}. The page says: {self.text()}")

    def text(self):
        return self.run("return document.body?.innerText") or ""

    def run(self, script):
        return self.driver.execute_script(script)

    def find(self, xpath):
        def usable(driver):
            parts = driver.find_elements(By.XPATH, xpath)
            return next((part for part in parts[::-1] if part.is_displayed() and part.is_enabled()), None)

        return self.until(usable, xpath)

    def sees(self, text):
        self.until(lambda _: text in self.text(), text)
        assert self.run("return document.documentElement.scrollWidth <= innerWidth")

    def tap(self, name):
        self.until(lambda _: self.run("return !document.querySelector('.tap-shield')"), "the last tap to end")
        self.find(
            f'//*[self::button or self::label][normalize-space()="{name}" or @aria-label="{name}"]'
        ).click()

    def type(self, name, text):
        self.find(f'//*[@name="{name}"]').send_keys(text)
