"""Stands between Cauce and a test's database, and cuts the connection at chosen commits."""

import select
import socket
import threading
from contextlib import contextmanager, suppress
from dataclasses import replace
from socketserver import BaseRequestHandler, ThreadingTCPServer


@contextmanager
def cutting(database, choose):
    """Yield the database as it is reached this way.

    ``choose`` gets what a transaction has sent up to its commit. It returns "before" to lose the commit,
    "after" to lose its answer, or None.
    """

    class Line(BaseRequestHandler):
        def handle(self):
            client, sent, cut = self.request, b"", None
            with (
                suppress(ConnectionError),
                socket.create_connection((database.host, database.port)) as server,
            ):
                for end in (client, server):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                while data := (ready := select.select([client, server], [], [])[0][0]).recv(1 << 16):
                    if ready is client:
                        sent += data
                        if data.rstrip(b"\0").endswith(b"COMMIT"):
                            cut, sent = choose(sent), b""
                    if cut == ("before" if ready is client else "after"):
                        return
                    (server if ready is client else client).sendall(data)

    with ThreadingTCPServer(("127.0.0.1", 0), Line) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield replace(database, port=proxy.server_address[1])
        finally:
            proxy.shutdown()
