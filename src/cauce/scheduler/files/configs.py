"""Reads a run's config from YAML or JSON files, and remembers the line of each entry."""

import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml
from msgspec.structs import replace

from cauce.model import bounds
from cauce.model.merging import merged
from cauce.model.problems import ManyRefusals, Place, Problem, Refusal
from cauce.model.text_files import ENCODING, refusing_unreadable

Key = tuple[str | int, ...]

_CURLY = "“”‘’„‚«»"  # noqa: RUF001
# Up to 07, both readings agree.
_OCTAL = re.compile(r"[-+]?0+[1-7][0-7_]+")
# No-break and other wide spaces come along with text copied from a web page.
_ODD_SPACE = "[\u00a0\u2000-\u200b\u202f\u3000]"
_ODD_SPACE_FIX = "There is a no-break or wide space here. Type a plain one."
_HINTS = {
    r"^ *\t": "Indent with spaces, not tabs.",
    r"^\s*```": "Remove the ``` lines around it.",
    r"(^|\s)(//|/\*)": "Remove the comment, or start it with #.",
    _ODD_SPACE: _ODD_SPACE_FIX,
}


class _Loader(yaml.SafeLoader):
    """Dates and times stay text, as in JSON: YAML would read ``12:30`` as 750."""

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if not tag.endswith(":timestamp")]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        tag = super().resolve(kind, value, implicit)  # type: ignore[no-untyped-call]
        return self.DEFAULT_SCALAR_TAG if tag.endswith((":int", ":float")) and ":" in value else tag


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^-?\d+(\.\d+)?[eE][-+]?\d+$"), list("-0123456789")
)


class Config:
    def __init__(self, files: Iterable[Path], over: dict[str, Any] | None = None) -> None:
        """``over`` wins over the files."""
        self.values: dict[str, Any] = {}
        self._places: dict[Key, Place] = {}
        self._problems: list[Problem] = []
        self._checked: set[yaml.Node] = set()
        for file in files:
            self.values = merged(self.values, self._read(file))
        bounds.check_data("The config", over)
        self.values = merged(self.values, over or {})

    @classmethod
    def of_text(cls, text: str) -> "Config":
        """Read what a YAML file called ``config`` might hold."""
        config = cls(())
        config.values = config._parse(re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")), Path("config"))
        return config

    def placed(self, problem: Problem) -> Problem:
        """Point a problem at its entry, or at the nearest one that exists around it."""
        key = problem.key
        if key is None or not self._places:
            return problem
        while key not in self._places:
            key = key[:-1]
        return replace(problem, place=self._places[key])

    def _read(self, file: Path) -> dict[str, Any]:
        with refusing_unreadable(file, "The config"), file.open(encoding=ENCODING) as opened:
            text = opened.read(bounds.LARGEST_DATA + 1)
        bounds.check_data("The config", text, Place(str(file)))
        return self._parse(text, file)

    def _parse(self, text: str, file: Path) -> dict[str, Any]:
        self._is_json = file.suffix.lower() == ".json"
        if self._is_json:
            # YAML reads all of JSON but its tabs, which cannot be inside its strings.
            text = text.replace("\t", " ")
        self._places[()] = Place(str(file))
        try:
            loader = _Loader(text)
            root = loader.get_single_node()
            if root and (fault := _excess(root)):
                raise bounds.too_much("The config", fault, Place(str(file)))
            values = None if root is None else self._build(loader, root, ())
        except yaml.MarkedYAMLError as error:
            raise _not_valid(error, file, text) from None
        except RecursionError:
            raise bounds.too_much("The config", bounds.TOO_DEEP, Place(str(file))) from None
        except yaml.YAMLError as error:
            raise Refusal(
                f"The config cannot be read: {str(error).splitlines()[0]}.", Place(str(file))
            ) from None
        if self._problems:
            raise ManyRefusals(self._problems)
        if not isinstance(values, dict | None):
            raise Refusal(
                "The config must be a mapping, with lines such as `name: value`.", Place(str(file), 1)
            )
        return values or {}

    def _build(self, loader: _Loader, node: yaml.Node, key: Key) -> Any:
        if node.tag not in loader.yaml_constructors:
            self._complain(node, f"A config cannot use the tag {node.tag!r}. Write the plain value.")
            return None
        if isinstance(node, yaml.SequenceNode):
            for position, item in enumerate(node.value):
                self._places[*key, position] = self._place(item)
            return [self._build(loader, item, (*key, position)) for position, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            self._refuse_repeats(node)
            loader.flatten_mapping(node)
            entries = {}
            for name_node, item in node.value:
                self._check_text(name_node)
                # As written: a key `on` or `2024` is a name, not a boolean or a number.
                name = str(name_node.value)
                self._places[*key, name] = self._place(name_node)
                entries[name] = self._build(loader, item, (*key, name))
            return entries
        self._check_text(node)
        if node.tag.endswith(":int") and _OCTAL.fullmatch(node.value):
            self._complain(
                node,
                "YAML reads a number that starts with 0 as octal. "
                "Drop the 0 for a number, or use quotes for text.",
            )
        try:
            value = loader.construct_object(node)
        except (ValueError, KeyError, AttributeError):
            self._complain(node, "This value does not fit its tag. Write the plain value.")
            return None
        if isinstance(value, float) and not math.isfinite(value):
            self._complain(node, "A config cannot hold infinity or NaN. Give a number, or null.")
        if isinstance(value, str):
            # Or `None`, or a number with a comment after it, would pass as text.
            if self._is_json and node.style is None:  # type: ignore[attr-defined]
                self._complain(node, "This is not a JSON value. Put text in quotes, and remove any comment.")
            # JSON writes an emoji as two escapes, which YAML leaves apart.
            return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        if not isinstance(value, int | float | None) or (isinstance(value, int) and abs(value) >= 2**63):
            self._complain(node, "A config cannot hold this value. Put it in straight quotes.")
        return value

    def _refuse_repeats(self, node: yaml.MappingNode) -> None:
        # Merging rewrites a node, so one that is reached again through an alias is not checked twice.
        if node in self._checked:
            return
        self._checked.add(node)
        lines: dict[str, int] = {}
        for name, _ in node.value:
            if (text := str(name.value)) in lines and text != "<<":
                self._complain(name, f"{text!r} is already set on line {lines[text]}. Remove one of them.")
            lines[text] = name.start_mark.line + 1

    def _check_text(self, node: yaml.Node) -> None:
        if not isinstance(node, yaml.ScalarNode):
            self._complain(node, "A key must be plain text.")
        elif (
            node.style is None
            and len(node.value) > 1
            and node.value[0] in _CURLY
            and node.value[-1] in _CURLY
        ):
            # The text itself is not repeated: it may be a password.
            self._complain(
                node,
                f"This is wrapped in curly quotes ({node.value[0]} {node.value[-1]}), which would be "
                'part of the text. Use straight quotes ("), or none.',
            )
        elif node.style is None and re.search(f"(^-?|:){_ODD_SPACE}|{_ODD_SPACE}$", node.value):
            # YAML takes it for a letter, so an indent, a dash or a colon would silently lose its meaning.
            self._complain(node, _ODD_SPACE_FIX)

    def _complain(self, node: yaml.Node, message: str) -> None:
        self._problems.append(Problem(message, self._place(node)))

    def _place(self, node: yaml.Node) -> Place:
        return Place(self._places[()].file, node.start_mark.line + 1)


def _excess(root: yaml.Node) -> str | None:
    """Measure it before it is built: a few lines of aliases can stand for billions of entries."""
    outlines: dict[yaml.Node, list[Any]] = {}

    def outline(node: yaml.Node) -> Any:
        if isinstance(node, yaml.ScalarNode):
            return node.value
        if node not in outlines:
            parts = outlines[node] = []
            pairs = node.value if isinstance(node, yaml.MappingNode) else [node.value]
            parts += (outline(part) for pair in pairs for part in pair)
        return outlines[node]

    return bounds.excess(outline(root))


def _not_valid(error: yaml.MarkedYAMLError, file: Path, text: str) -> Refusal:
    said = ", ".join(filter(None, [error.context, error.problem]))
    message = f"The config is not valid YAML or JSON: {said}."
    if error.problem_mark is None:
        return Refusal(message, Place(str(file)))
    line, lines = error.problem_mark.line + 1, text.split("\n")
    # The parser often trips only after the fault: on the next line, or well past a stray heading.
    for number in filter(None, (line, line - 1, 1)):
        for pattern, hint in _HINTS.items():
            if number <= len(lines) and re.search(pattern, lines[number - 1]):
                return Refusal(f"The config is not valid YAML or JSON. {hint}", Place(str(file), number))
    return Refusal(message, Place(str(file), line))
