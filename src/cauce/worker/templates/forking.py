"""Makes a forked child behave as if it had imported the file itself, or says why it cannot."""

import _thread
import atexit
import fcntl
import gc
import logging
import os
import random
import signal
import stat
import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from cauce.model.errors import is_users
from cauce.worker import finishing


class Inheritance:
    """What an import leaves behind for children to inherit."""

    def __init__(self) -> None:
        self._descriptors = _descriptors()
        self._unseeded: weakref.WeakSet[random.Random] = weakref.WeakSet()
        self._seeded_random = False
        self._random_state: tuple[Any, ...] | None = None
        self._reseed_numpy: Any = None
        self._users_exit_handler = False

    @contextmanager
    def watching(self) -> Iterator[None]:
        seed, seed_instance, register = random.seed, random.Random.seed, atexit.register

        def note_seed(a: Any = None, version: int = 2) -> None:
            self._seeded_random = a is not None
            seed(a, version)

        def note_instance(generator: random.Random, a: Any = None, version: int = 2) -> None:
            (self._unseeded.add if a is None else self._unseeded.discard)(generator)
            seed_instance(generator, a, version)

        def note_handler(*args: Any, **kwargs: Any) -> Any:
            self._users_exit_handler |= is_users(sys._getframe(1).f_code.co_filename)
            return register(*args, **kwargs)

        random.seed, random.Random.seed, atexit.register = note_seed, note_instance, note_handler  # type: ignore[assignment, method-assign]
        try:
            yield
        finally:
            random.seed, random.Random.seed, atexit.register = seed, seed_instance, register  # type: ignore[method-assign]

    def disregard(self, descriptors: list[int]) -> None:
        """Name those that are ours, not the import's."""
        self._descriptors.update(descriptors)

    def is_safe(self) -> bool:
        """Say whether children can share what the import made."""
        return not (
            # A lock held by another thread stays held, and a used thread pool hangs.
            _has_threads()
            # Siblings would interleave on one connection, or move each other's place in a file.
            or any(map(_is_stateful, _descriptors() - self._descriptors))
            # The first child to end would run it, and might remove what the others need.
            or self._users_exit_handler
            # Each child would draw the same numbers.
            or _has_numpy_generator()
        )

    def owns_anything(self) -> bool:
        """Say whether the import opened or made something that one template would take from the others."""
        finalizers = list(weakref.finalize._registry)  # type: ignore[attr-defined]
        return bool(_descriptors() - self._descriptors) or any(finalizer.atexit for finalizer in finalizers)

    def enter_template(self) -> None:
        """Call in a template that was forked from a library, which then goes on watching its own import."""
        must_reseed, self._reseed_numpy = self._reseed_numpy, None
        self.enter_child()
        if must_reseed:
            # Not with `seed`, which would look like the file's doing.
            bits = sys.modules["numpy.random"].get_bit_generator()
            bits.state = type(bits)().state
        self._descriptors = _descriptors()

    def seal(self) -> None:
        """Call in the template, last thing before it forks."""
        # Python reseeds in every child, which would lose the file's own seed.
        self._random_state = random.getstate() if self._seeded_random else None
        numpy = sys.modules.get("numpy.random")
        # NumPy never does. Seeding it by hand discards its seed sequence.
        if numpy is not None and getattr(numpy.get_bit_generator(), "seed_seq", True) is not None:
            self._reseed_numpy = numpy.seed
        finishing.keep_finalizers_for_template()
        # Or each child would write what is buffered again.
        finishing.flush_files()
        # `finishing` calls it, where there is a need.
        atexit.unregister(logging.shutdown)
        # The collector would otherwise write to every shared page.
        gc.freeze()

    def enter_child(self) -> None:
        if self._random_state is not None:
            random.setstate(self._random_state)
        for generator in self._unseeded:
            generator.seed()
        if self._reseed_numpy is not None:
            self._reseed_numpy(list(os.urandom(16)))


set_handler = import_module("_signal").signal
"""``signal.signal`` without its search of an enum for the old handler, which costs a child 30 pages."""


def let_forks_die_of_sigterm() -> None:
    """A pool ends its processes with it, and waits for them for ever.

    It is blocked during the fork, or one that came before the child had dropped our handler would be lost.
    """
    was_blocked: dict[int, bool] = {}

    def block() -> None:
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        was_blocked[_thread.get_ident()] = signal.SIGTERM in before

    def unblock() -> None:
        if not was_blocked.pop(_thread.get_ident()):
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])

    def enter_fork() -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        unblock()

    os.register_at_fork(before=block, after_in_parent=unblock, after_in_child=enter_fork)


def _descriptors() -> set[int]:
    listed = {int(path.name) for path in Path("/dev/fd").iterdir()}
    # The listing's own descriptor is closed by now.
    return {number for number in listed if os.path.exists(f"/dev/fd/{number}")}  # noqa: PTH110


def _is_stateful(descriptor: int) -> bool:
    mode = os.fstat(descriptor).st_mode
    if stat.S_ISREG(mode):
        return not fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_APPEND or not _belongs_to_logging(descriptor)
    return stat.S_ISSOCK(mode) or stat.S_ISFIFO(mode)


def _belongs_to_logging(descriptor: int) -> bool:
    """A log handler appends and flushes each record, so sharing its file is harmless."""
    handlers = (reference() for reference in logging._handlerList)  # type: ignore[attr-defined]
    return any(
        isinstance(handler, logging.FileHandler) and handler.stream and handler.stream.fileno() == descriptor
        for handler in handlers
    )


def _has_threads() -> bool:
    if _thread._count():
        return True
    if not _native_threads():
        return False
    # Pools that know about forking, such as OpenBLAS's, stop their threads when one happens.
    import warnings

    with warnings.catch_warnings(action="ignore"):
        if not (pid := os.fork()):
            os._exit(0)
    os.waitpid(pid, 0)
    return _native_threads()


def _native_threads() -> bool:
    for thread in Path("/proc/self/task").glob("*"):
        with suppress(OSError):
            # Allocators' housekeeping threads are made to be forked under.
            if int(thread.name) != os.getpid() and not (thread / "comm").read_text().startswith("jemalloc"):
                return True
    return False


def _has_numpy_generator() -> bool:
    if (numpy := sys.modules.get("numpy.random")) is None:
        return False
    kinds = {numpy.Generator, numpy.RandomState, numpy.SeedSequence, *numpy.BitGenerator.__subclasses__()}
    bits = numpy.get_bit_generator()
    shared = set(map(id, (numpy.mtrand._rand, bits, bits._seed_seq)))
    return any(type(found) in kinds and id(found) not in shared for found in gc.get_objects())
