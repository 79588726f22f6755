"""Retakes demo.png from the running demo: `python docs/images/take_demo_screenshot.py http://127.0.0.1:8080`."""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1120, "height": 920}, device_scale_factor=1.5)
    page.goto(sys.argv[1])
    for example in ("Hyperbole", "In danger now"):
        page.wait_for_selector("#send:enabled")
        page.get_by_role("button", name=example).click()
    page.wait_for_selector("#send:enabled")
    page.screenshot(path=Path(__file__).with_name("demo.png"))
