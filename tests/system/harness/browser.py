"""Real Chromium, on pages that are files."""

import base64
import json
import shutil
from contextlib import contextmanager

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

FLAGS = [
    "--headless=new",
    "--no-sandbox",  # which root cannot have
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
MOST_TAB_STOPS = 60
NEXT_FRAMES = """
const after = (frames) => frames ? requestAnimationFrame(() => after(frames - 1)) : arguments[0]();
after(4);
"""


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def open(self, path, width=1280, height=900, scheme="light"):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        media = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", media)
        self.requests(), self.errors()
        self.url = path.as_uri()
        self.driver.get(self.url)
        self.settle()

    def settle(self):
        self.driver.execute_async_script(NEXT_FRAMES)

    def press(self, *keys):
        """Into whatever has the focus."""
        ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    def tab_to(self, selector):
        for _ in range(MOST_TAB_STOPS):
            self.press(Keys.TAB)
            if self.run("return document.activeElement.matches(arguments[0])", selector):
                return
        raise AssertionError(f"Tab never reaches {selector}")

    def drag(self, selector, from_x, to_x):
        """Across an element, between two distances from its left edge."""
        node = self.find(selector)
        self.run("arguments[0].scrollIntoView({block: 'center'})", node)
        actions = ActionChains(self.driver, duration=0)
        actions.move_to_element_with_offset(node, from_x - node.size["width"] / 2, 0)
        actions.click_and_hold().move_by_offset(to_x - from_x, 0).release().perform()

    def pdf(self):
        """The page as the print dialog's defaults give it, on A4."""
        paper = {"paperWidth": 8.27, "paperHeight": 11.69}
        return base64.b64decode(self.driver.execute_cdp_cmd("Page.printToPDF", paper)["data"])

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.run(script, selector)

    def text(self, selector):
        (text,) = self.texts(selector)
        return text

    def errors(self):
        """The console's lines since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def requests(self):
        """The addresses asked for since the last call."""
        events = [json.loads(e["message"])["message"] for e in self.driver.get_log("performance")]
        sent = [event for event in events if event["method"] == "Network.requestWillBeSent"]
        return [event["params"]["request"]["url"] for event in sent]


@contextmanager
def chromium():
    program = shutil.which("chromedriver")
    assert program, "chromedriver is missing: run scripts/install test"
    options = webdriver.ChromeOptions()
    for flag in FLAGS:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(service=Service(program), options=options) as driver:
        yield Browser(driver)
