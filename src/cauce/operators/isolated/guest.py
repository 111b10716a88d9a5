"""The script that the other interpreter runs. That may be as old as Python 3.7, and have no packages.

Its arguments are a folder with the call in it, and a socket to the task's own process.
"""

from __future__ import annotations

import importlib
import inspect
import json
import linecache
import os
import pickle
import sys
import threading
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any


def _lend_runtime(descriptor: int) -> None:
    """Where Cauce can be imported, stored variables and connections are asked of the task's process."""
    try:
        from cauce.model.runtime import standalone
    except (ImportError, SyntaxError):
        return
    os.set_inheritable(descriptor, False)
    reader, lock = os.fdopen(descriptor, "rb"), threading.Lock()
    writer = os.fdopen(os.dup(descriptor), "wb")

    def asking(method: str) -> Any:
        def ask(*arguments: object) -> Any:
            with lock:
                writer.write(json.dumps([method, *arguments]).encode() + b"\n")
                writer.flush()
                return json.loads(reader.readline())

        return ask

    for method in ("variable", "set_variable", "connection", "add_secret"):
        setattr(standalone, method, asking(method))


def _context(entries: dict[str, list[bytes]]) -> dict[str, Any]:
    """Take the first form of each entry that this interpreter has the classes for."""
    context = {}
    for name, forms in entries.items():
        for form in forms:
            try:
                context[name] = pickle.loads(form)
                break
            except (ImportError, AttributeError, TypeError):
                continue
    return context


def _run(folder: Path, call: dict[str, Any]) -> None:
    serializer = importlib.import_module(call["serializer"])
    # Its source keeps its file and its lines, so that a traceback shows the user's own.
    file, source = call["file"], call["source"]
    linecache.cache[file] = (len(source), None, call["lines"], file)
    module = sys.modules["isolated_task"] = ModuleType("isolated_task")
    vars(module).update(virtualenv_string_args=call["string_args"], __file__=file)
    exec(compile(source, file, "exec"), vars(module))
    args, kwargs = serializer.loads(call["arguments"])
    result = vars(module)[call["name"]](*args, **{**_context(call["context"]), **kwargs})
    if inspect.iscoroutine(result):
        import asyncio

        result = asyncio.run(result)
    if result is not None:
        (folder / "result").write_bytes(serializer.dumps(result, 4))


def main() -> None:
    folder = Path(sys.argv[1])
    call = pickle.loads((folder / "call").read_bytes())
    sys.path += call["roots"]
    _lend_runtime(int(sys.argv[2]))
    try:
        _run(folder, call)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame.lineno for frame in frames if frame.filename == call["file"]]
        trace = error.__traceback__
        while own and trace and trace.tb_frame.f_code.co_filename != call["file"]:
            trace = trace.tb_next
        told = {
            "summary": "".join(traceback.format_exception_only(type(error), error)).strip(),
            "line": own[-1] if own else None,
            "trace": "".join(traceback.format_exception(type(error), error, trace)),
        }
        (folder / "error").write_text(json.dumps(told))
        sys.exit(1)


if __name__ == "__main__":
    main()
