"""The system's Chromium, on a real server."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

from tests.support.servers import NotInstalled

# Only so that a broken test ends. Nothing here is a measure of speed.
_PATIENCE = 60_000
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
# The first is the same engine without windows and toolbars, which cost more than most pages do.
_PROGRAMS = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]


@contextmanager
def chromium():
    if not (found := next(filter(None, map(shutil.which, _PROGRAMS)), None)):
        raise NotInstalled("Chromium is not installed (.ci/run names the Debian packages)")
    expect.set_options(timeout=_PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=found, args=_QUIET)
        yield browser
        browser.close()


@contextmanager
def visiting(browser, url, **options):
    """Yield a page. At the end, fail if a script failed, the policy was broken, or another host was asked."""
    options = {"viewport": {"width": 1440, "height": 900}, "timezone_id": "UTC"} | options
    context = browser.new_context(base_url=url, **options)
    context.set_default_timeout(_PATIENCE)
    page, faults, hosts = context.new_page(), [], set()
    page.on("pageerror", lambda error: faults.append(error.stack or error.message))
    page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
    page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
    try:
        yield page
    finally:
        context.close()
    assert faults == []
    assert hosts <= {urlsplit(url).hostname}
