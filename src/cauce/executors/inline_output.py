"""Masks what a task prints and logs in the caller's process, where no worker stands in between."""

import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO, cast

from cauce.worker import logs
from cauce.worker.masking import Masker


@contextmanager
def masked_output(masker: Masker) -> Iterator[None]:
    """Also shows log records, unless the caller has set up logging of their own."""

    def mask(record: logging.LogRecord) -> bool:
        try:
            message = record.getMessage()
        except Exception:
            # The handler reports a faulty logging call, and does not fail the task.
            return True
        if (masked := masker.text(message)) != message:
            record.msg, record.args = masked, None
        if record.exc_info:
            record.exc_text = masker.text(logging.Formatter().formatException(record.exc_info))
        return True

    root = logging.getLogger()
    with ExitStack() as stack:
        if not root.handlers:
            own = logging.StreamHandler()
            own.setFormatter(logging.Formatter(logs.FORMAT))
            root.addHandler(own)
            stack.callback(root.removeHandler, own)
        for handler in root.handlers:
            handler.addFilter(mask)
            stack.callback(handler.removeFilter, mask)
        stack.callback(root.setLevel, root.level)
        root.setLevel(min(root.level, logging.INFO))
        stack.enter_context(redirect_stdout(cast(TextIO, _MaskedStream(sys.stdout, masker))))
        stack.enter_context(redirect_stderr(cast(TextIO, _MaskedStream(sys.stderr, masker))))
        yield


class _MaskedStream:
    def __init__(self, stream: TextIO, masker: Masker) -> None:
        self._stream = stream
        self._masker = masker

    def write(self, text: str) -> int:
        self._stream.write(self._masker.text(text))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
