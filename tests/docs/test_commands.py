"""Every `cauce` command that the manual shows is one that the command line takes."""

import re
import shlex
from itertools import takewhile

import pytest
from typer.main import get_command

from cauce.cli.app import app
from tests.support.manual import PAGES

TOP = get_command(app)
CALL = r"(?:^|[|(;&]|exec .*?)\s*(?:\w+=\S+ +)*cauce ([^)|;&<>]*)"


def commands_in(script):
    """Yield the arguments of each, also in a pipe or a substitution."""
    for line in script.replace("\\\n", " ").splitlines():
        for found in re.finditer(CALL, re.sub(r"(^|\s)#.*", "", line)):
            yield shlex.split(found[1])


def check(arguments, whole):
    """Raise what the command line would. A mention in the text need not be ``whole``, or have real values."""
    command, context = TOP, TOP.context_class(TOP)
    while hasattr(command, "commands") and arguments and not arguments[0].startswith("-"):
        _, command, arguments = command.resolve_command(context, arguments)
        context = command.context_class(command, parent=context)
    if whole:
        command.make_context("cauce", arguments, parent=context.parent)
    else:
        known = {name for one in command.get_params(context) for name in (*one.opts, *one.secondary_opts)}
        assert {word for word in arguments if re.fullmatch(r"--?[a-z-]+", word)} <= known


def faults(page):
    shown = [
        (one, True) for block in page.blocks if block.language == "sh" for one in commands_in(block.text)
    ]
    for span in page.spans:
        if span.startswith("cauce "):
            shown.append((list(takewhile(lambda word: word != "COMMAND", shlex.split(span)[1:])), False))
    for arguments, whole in shown:
        try:
            check(list(arguments), whole)
        except Exception as error:
            yield f"cauce {shlex.join(arguments)}: {error!r}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_parse(page):
    assert list(faults(page)) == []


@pytest.mark.parametrize(
    "script",
    [
        "cauce rn flow.py",
        "CAUCE_SLOTS=1 cauce runs lst",
        "docker compose exec -T server cauce user list",
        "echo 1 | cauce lineage sql --dialekt duckdb",
        "TOKEN=$(cauce tokens create)",
        "cauce serve one two  # cauce serve",
        "cauce run flow.py --slots many",
    ],
)
def test_a_wrong_command_is_found_out(script):
    (arguments,) = commands_in(script)
    with pytest.raises(Exception, match=r"No such|Missing|unexpected extra|valid integer"):
        check(arguments, whole=True)
