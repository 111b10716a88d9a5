"""A mail server and a webhook on loopback. Each lasts as long as the `ExitStack` that it is given."""

import json
import socket
import threading
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult


class Mailbox:
    def __init__(self, stack, **options):
        self.mail, self.logins, self.refusals = [], [], {}
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        options |= {"authenticator": self.log_in, "auth_require_tls": False, "ready_timeout": 60}
        controller = Controller(self, "127.0.0.1", port, server_hostname="test", **options)
        controller.start()
        stack.callback(controller.stop)
        self.settings = {"smtp_host": "127.0.0.1", "smtp_port": port}

    def log_in(self, server, session, envelope, mechanism, given):
        self.logins.append((given.password, server.transport.get_extra_info("ssl_object") is not None))
        return AuthResult(success=given.password == b"hunter2", handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if self.refusals.get(address):
            return self.refusals[address].pop()
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.mail.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
        return "250 OK"


class Receiver:
    def __init__(self, stack, *statuses, tls=None):
        calls, statuses = [], list(statuses)

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"] or 0))
                calls.append((self.path, self.headers, json.loads(body or "null")))
                self.send_response(statuses.pop(0) if statuses else 200)
                self.send_header("Location", "/moved")
                self.end_headers()

            do_GET = do_POST

        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        stack.callback(server.shutdown)
        self.calls, self.port = calls, server.server_port
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.port}/hook/hunter2"
