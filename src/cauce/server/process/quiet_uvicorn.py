"""uvicorn, made to sleep while it is idle."""

import asyncio
import socket

from starlette.types import ASGIApp
from uvicorn import Config, Server


class _Server(Server):
    stop: socket.socket

    async def main_loop(self) -> None:
        """The original wakes ten times a second to see whether it should stop."""
        self.stop.setblocking(False)
        await asyncio.get_running_loop().sock_recv(self.stop, 1)


def serve(app: ASGIApp, listener: socket.socket, stop: socket.socket, proxies: tuple[str, ...]) -> None:
    """Answer requests until the other end of ``stop`` is shut."""
    config = Config(
        app,
        http="h11",
        ws="none",
        loop="asyncio",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=bool(proxies),
        forwarded_allow_ips=list(proxies),
        server_header=False,
        # Longer than a worker is silent, or each renewal would need a new connection.
        timeout_keep_alive=15,
        timeout_graceful_shutdown=5,
    )
    server = _Server(config)
    server.stop = stop
    server.run([listener])
