"""Reads the manual's pages. docs/how-to/develop.md says what the words after a block's language mean."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


@dataclass
class Block:
    place: str
    language: str
    marks: dict
    text: str


class Page:
    def __init__(self, path):
        self.path = path
        self.name = str(path.relative_to(ROOT))
        self._tokens = MarkdownIt().enable("table").parse(path.read_text())

    @property
    def blocks(self):
        found = []
        for token in self._tokens:
            if token.type in ("fence", "code_block"):
                language, *words = shlex.split(token.info) or [""]
                marks = dict(word.partition("=")[::2] for word in words)
                if language == "sh" and self.path.name == "tutorial.md":
                    marks["run"] = ""
                found.append(Block(f"{self.name}:{token.map[0] + 1}", language, marks, token.content))
        return found

    @property
    def spans(self):
        return [one.content for one in self._inline if one.type == "code_inline"]

    @property
    def links(self):
        return [link for one in self._inline if (link := one.attrs.get("href") or one.attrs.get("src"))]

    @property
    def anchors(self):
        """As GitHub makes them."""
        after = zip(self._tokens, self._tokens[1:], strict=False)
        titles = (text.content for token, text in after if token.type == "heading_open")
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    @property
    def _inline(self):
        return [child for token in self._tokens for child in token.children or ()]


PAGES = [
    Page(path)
    for pattern in ["README.md", "examples/README.md", "docs/**/*.md", "src/**/README.md.template"]
    for path in sorted(ROOT.glob(pattern))
]
