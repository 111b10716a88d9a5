"""What points into the manual, or out of it, leads somewhere."""

import re
from urllib.parse import urlsplit

from tests.support.manual import PAGES, ROOT, Page


def leads_somewhere(page, link):
    url = urlsplit(link)
    if url.scheme:
        return True
    target = (page.path.parent / url.path).resolve() if url.path else page.path
    return target.exists() and (not url.fragment or url.fragment in Page(target).anchors)


def test_links_and_anchors_resolve():
    links = [(page, link) for page in PAGES for link in page.links]
    assert len(links) > 100
    assert [(page.name, link) for page, link in links if not leads_somewhere(page, link)] == []


def test_the_readme_lists_every_page():
    listed = {link.partition("#")[0] for link in Page(ROOT / "README.md").links}
    assert [page.name for page in PAGES if page.name.startswith("docs/") and page.name not in listed] == []


def test_the_pages_that_code_and_messages_name_exist():
    files = [*ROOT.glob("src/**/*.py"), *ROOT.glob("examples/*.py"), *ROOT.glob("deploy/*.yaml")]
    named = {name for file in files for name in re.findall(r"docs/[\w/-]+\.md", file.read_text())}
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_checkouts_paths_that_pages_name_exist():
    spans = {span for page in PAGES for span in page.spans}
    named = [span for span in spans if re.fullmatch(r"(src|tests|deploy|web|benchmarks)/[\w./-]*", span)]
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []
