"""Fixtures for what the tests need from outside the repository: data, programs and a browser."""

import os
import shutil
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets beside the repository."""
    folder = REPOSITORY.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"no data sets at {folder}")
    return folder


@pytest.fixture(scope="session")
def program():
    """`program("mosquitto")` is that program's path. Without it the test skips; in CI, which installs it, it fails."""

    def find(name):
        # Debian keeps servers in /usr/sbin, which is not on an ordinary user's PATH.
        path = shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))
        if path is None:
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{name} is not installed")
        return path

    return find


@pytest.fixture(scope="module")
def browser(program):
    """Headless Chromium, driven by Playwright."""
    from playwright.sync_api import sync_playwright

    chromium = program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """A fresh browser tab. An uncaught script error in it fails the test."""
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors
