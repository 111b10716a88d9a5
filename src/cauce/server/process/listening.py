"""Serves the API on a port, in a thread."""

import errno
import gc
import socket
import threading
from contextlib import ExitStack
from typing import Self

from cauce.model.problems import Refusal
from cauce.model.settings import Settings
from cauce.server.process.address import Address, published
from cauce.store.access import tokens
from cauce.store.database import Database
from cauce.worker.process_tree import allow_many_descriptors

_LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Api:
    """Entering it is quick: requests wait at the port while its thread imports the web framework."""

    url: str

    def __init__(
        self,
        database: Database,
        settings: Settings,
        host: str,
        port: int,
        loaded: threading.Event | None = None,
    ) -> None:
        """``loaded`` is set once the server's files have been loaded for the first time."""
        self._loaded = loaded
        self._database = database
        self._settings = settings
        self._wanted = host, port
        self.token = tokens.new_text()
        """It may do anything, and is good for as long as this listens."""

    def __enter__(self) -> Self:
        assert self._database.home is not None
        home = self._database.home.path
        with ExitStack() as stack:
            listener = stack.enter_context(_listen(*self._wanted))
            host, port = listener.getsockname()[:2]
            host = _LOOPBACK.get(host, host)
            self.url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
            ours, theirs = map(stack.enter_context, socket.socketpair())
            thread = threading.Thread(target=self._serve, args=(listener, theirs), name="api")
            thread.start()
            stack.callback(thread.join)
            stack.callback(ours.shutdown, socket.SHUT_RDWR)
            # Last, so that it is withdrawn before the port is free for others.
            try:
                stack.enter_context(published(home, Address(self.url, self.token)))
            except OSError as error:
                raise Refusal(f"The home {home} cannot be written: {error}.") from None
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _serve(self, listener: socket.socket, stop: socket.socket) -> None:
        # Each worker keeps a connection open.
        allow_many_descriptors()
        with listener:
            from cauce.server.app import application
            from cauce.server.process.quiet_uvicorn import serve

            with application(self._database, self._settings, self.token, self._loaded) as app:
                # Or each full collection, in the middle of some request, would walk all that was imported.
                gc.freeze()
                serve(app, listener, stop, self._settings.trusted_proxies)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except (OSError, OverflowError, TypeError) as error:
        if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
            raise Refusal(
                f"Port {port} on {host} is taken. Stop what listens there, or choose another with --port."
            ) from None
        raise Refusal(f"Cannot listen on {host}, port {port}: {error}. Check --host and --port.") from None
    # Connections inherit it. Without it, the body of each answer waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
