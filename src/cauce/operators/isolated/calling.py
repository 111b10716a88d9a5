"""Sending a function and its arguments to another interpreter, and taking back its answer."""

import ast
import inspect
import json
import pickle
import re
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

from cauce.authoring.tasks.exceptions import AirflowException, FailedElsewhere
from cauce.authoring.tasks.running.calling import determine_kwargs
from cauce.authoring.tasks.signatures import parameters
from cauce.model.errors import ErrorInfo
from cauce.model.problems import Place
from cauce.model.runtime import current
from cauce.model.workflow import roots
from cauce.operators.libraries import require

_PROTOCOL = 4
_OUR_DECORATORS = re.compile(r"(\w+\.)*(task|setup|teardown)\b")
_LIVE = frozenset(
    {"ti", "task_instance", "task", "dag", "var", "conn", "macros", "conf", "inlets", "outlets"}
)
_RUN_FACTS = "dag_id run_id conf logical_date execution_date data_interval_start data_interval_end"


class Exited(AirflowException):
    def __init__(self, code: int) -> None:
        super().__init__(
            f"The interpreter {f'exited with code {code}' if code > 0 else f'got signal {-code}'}."
        )
        self.code = code


def call_in(
    python: str,
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    context: Mapping[str, Any],
    *,
    serializer: str,
    string_args: Sequence[str],
    env: Mapping[str, str],
) -> Any:
    packer = require(serializer, serializer)
    kwargs = determine_kwargs(function, args, kwargs)
    try:
        arguments = packer.dumps((tuple(args), kwargs), _PROTOCOL)
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise AirflowException(f"The arguments cannot be sent with {serializer}: {error}") from None
    file, lines, source = source_of(function)
    call = {
        "name": function.__name__,
        "file": file,
        "lines": lines,
        "source": source,
        "serializer": serializer,
        "arguments": arguments,
        "context": _entries(function, args, kwargs, context),
        "string_args": [str(text) for text in string_args],
        "roots": list(roots),
    }
    with TemporaryDirectory(prefix="cauce-call-") as scratch:
        folder = Path(scratch)
        (folder / "call").write_bytes(pickle.dumps(call, _PROTOCOL))
        # A copy, so that our own modules beside it are not on its path.
        (folder / "main.py").write_bytes(Path(__file__).with_name("guest.py").read_bytes())
        code = _run([python, "-u", str(folder / "main.py"), scratch], env)
        if (folder / "error").exists():
            told = json.loads((folder / "error").read_text())
            info = ErrorInfo(told["summary"], trace=told["trace"])
            raise FailedElsewhere(info.at(Place(file, told["line"])) if told["line"] else info)
        if code:
            raise Exited(code)
        try:
            return packer.loads((folder / "result").read_bytes()) if (folder / "result").exists() else None
        except (ImportError, AttributeError) as error:
            raise AirflowException(
                f"The function's value cannot be read here: {error}. Return plain data."
            ) from None


def _run(command: list[str], env: Mapping[str, str]) -> int:
    ours, theirs = socket.socketpair()
    sys.stdout.flush()
    with ours:
        with theirs:
            process = subprocess.Popen(
                [*command, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env=env,
                pass_fds=[theirs.fileno()],
            )
        answering = threading.Thread(target=_answer, args=[ours], daemon=True)
        answering.start()
        try:
            for line in process.stdout or ():
                print(line.decode(errors="backslashreplace"), end="", flush=True)
            return process.wait()
        finally:
            process.terminate()
            with suppress(OSError):
                ours.shutdown(socket.SHUT_RDWR)
            answering.join()


def _answer(line: socket.socket) -> None:
    try:
        with suppress(OSError):
            for request in line.makefile("rb"):
                method, *arguments = json.loads(request)
                line.sendall(json.dumps(getattr(current(), method)(*arguments)).encode() + b"\n")
    finally:
        # Or a question that was refused would be waited on for ever.
        with suppress(OSError):
            line.shutdown(socket.SHUT_RDWR)


def source_of(function: Callable[..., Any]) -> tuple[str, list[str], str]:
    """Return its file, that file's lines, and the function alone at its own line, without ``@task``."""
    function = inspect.unwrap(function)
    lines, _ = inspect.findsource(function)
    own, first = inspect.getsourcelines(function)
    # Not dedented, which would change the text of its strings.
    opening = "if True:\n" if own[0][0].isspace() else "\n"
    node: Any = ast.parse(opening + "".join(own)).body[0]
    for decorator in (node if opening == "\n" else node.body[0]).decorator_list:
        if _OUR_DECORATORS.match(ast.unparse(decorator)):
            for number in range(decorator.lineno, decorator.end_lineno + 1):
                own[number - 2] = "\n"
    # Annotations may name what only the DAG's file imports.
    head = ["from __future__ import annotations\n", opening]
    return function.__code__.co_filename, lines, "".join([*head, "\n" * (first - 3), *own])


def _entries(
    function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any], context: Mapping[str, Any]
) -> dict[str, list[bytes]]:
    """Pickle the context's plain entries that the function takes, with pendulum's dates and without."""
    wanted, entries = parameters(function), {}
    for name in determine_kwargs(function, args, dict.fromkeys(context)).keys() - kwargs.keys():
        if name in _LIVE or name.endswith(("_events", "_store")):
            if name in wanted.required:
                raise AirflowException(
                    f"{name} cannot be sent to another interpreter. Pass what is needed of it in op_kwargs."
                )
            continue
        value = context[name]
        if name == "dag_run":
            value = SimpleNamespace(**{fact: _plain(getattr(value, fact)) for fact in _RUN_FACTS.split()})
        entries[name] = [pickle.dumps(form, _PROTOCOL) for form in (value, _plain(value))]
    return entries


def _plain(value: Any) -> Any:
    return datetime.fromisoformat(value.isoformat()) if isinstance(value, datetime) else value
