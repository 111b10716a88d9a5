from contextlib import ExitStack

import pytest

from cauce.server.pages import BUNDLE
from tests.support.browser import chromium, visiting
from tests.support.servers import NotInstalled


@pytest.fixture(scope="module")
def browser():
    """One for each module: while Playwright is running, no other test could start an event loop."""
    if not BUNDLE.exists():
        raise NotInstalled("the web UI has not been built: run `make ui`")
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, cauce, server):
    """Open a path on the started server in a new browser profile, signed in by a link unless told not to."""
    with ExitStack() as stack:

        def visit(path="/", *, user=None, signed_in=True, **options):
            page = stack.enter_context(visiting(browser, server.url, **options))
            if signed_in:
                page.goto(cauce("users", "link", *filter(None, [user])).stdout.strip())
                page.get_by_role("navigation", name="Main").wait_for()
            page.goto(path)
            return page

        yield visit
