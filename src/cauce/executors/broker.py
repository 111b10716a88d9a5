"""Celery's part: it takes a job's id to a worker of its queue. A message may be lost or repeated."""

import logging
import re
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from queue import SimpleQueue
from typing import Any, Self
from urllib.parse import urlsplit

from cauce.model.problems import Refusal
from cauce.model.settings import Secret

_log = logging.getLogger("cauce")
_importing = threading.Lock()

_TASK = "cauce.attempt"
_PATIENCE = 5.0
_BETWEEN_TRIES = 1.0
_QUIET_SECONDS = 60
"""A connection that is silent for so long is replaced, since its other end may have vanished."""


class _Broker:
    def __init__(self, url: Secret) -> None:
        if not (find_spec("celery") and find_spec("redis")):
            raise Refusal("A broker is set, and Celery is not installed. Run `pip install 'cauce[celery]'`.")
        self._url = url.reveal()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._keep_going, name="broker", daemon=True)
        self._is_down = False

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
        self._thread.join(2 * _BETWEEN_TRIES)

    def close(self) -> None:
        self._closed.set()

    def _work(self, app: Any) -> None:
        raise NotImplementedError

    def _keep_going(self) -> None:
        # Celery replaces its own module while it is imported, which a second thread would see half done.
        with _importing:
            from celery import Celery

        app = Celery("cauce", set_as_current=False, fixups=[])
        app.conf.update(task_serializer="json", accept_content=["json"], task_ignore_result=True)
        while not self._closed.is_set():
            try:
                self._work(app)
            except Exception as error:
                if not self._is_down:
                    _log.warning("The broker cannot be reached: %s: %s", type(error).__name__, error)
                self._is_down = True
                self._closed.wait(_BETWEEN_TRIES)

    @contextmanager
    def _connected(self, app: Any) -> Iterator[Any]:
        timeouts = ("socket_timeout", "socket_connect_timeout", "read_timeout", "write_timeout")
        options = dict.fromkeys(timeouts, _PATIENCE) | {"max_retries": 0}
        # The URL is named, or Celery would prefer that of a CELERY_BROKER_URL that is meant for others.
        connection = app.connection_for_write(self._url, transport_options=options, ssl=_verifying(self._url))
        try:
            connection.connect()
            if self._is_down:
                self._is_down = False
                _log.info("The broker can be reached again.")
            yield connection
            connection.release()
        finally:
            connection.collect(socket_timeout=_PATIENCE)


class Publisher(_Broker):
    """It sends in a thread, so that no broker holds up the scheduler, and drops what it cannot send."""

    def __init__(self, url: Secret) -> None:
        super().__init__(url)
        self._offers: SimpleQueue[Sequence[tuple[str, str]]] = SimpleQueue()

    def send(self, offers: Sequence[tuple[str, str]]) -> None:
        """Each is a job's id and its queue."""
        self._offers.put(offers)

    def close(self) -> None:
        super().close()
        self._offers.put(())

    def _work(self, app: Any) -> None:
        while self._is_down and not self._offers.empty():
            self._offers.get()
        with self._connected(app) as connection:
            producer = app.amqp.Producer(connection, auto_declare=False)
            while not self._closed.is_set():
                for id, queue in self._offers.get():
                    message = app.amqp.create_task_message(
                        id, _TASK, [id], ignore_result=True, argsrepr=repr([id]), kwargsrepr="{}"
                    )
                    app.amqp.send_task_message(
                        producer, _TASK, message, queue=_queue(app, queue), retry=False, delivery_mode=1
                    )


class Consumer(_Broker):
    """It takes a message only for a free slot, so that none waits here while another worker has room."""

    def __init__(
        self, url: Secret, queues: Sequence[str], slots: int, deliver: Callable[[str], None]
    ) -> None:
        """``deliver`` is called in a thread, with an id that has a slot until ``free`` is called."""
        super().__init__(url)
        self._queues = queues
        self._room = threading.Semaphore(slots)
        self._deliver = deliver

    def free(self) -> None:
        self._room.release()

    def _work(self, app: Any) -> None:
        arrived: deque[Any] = deque()
        queues = [_queue(app, name) for name in self._queues]
        # Redis gives a message only when asked, and to acknowledge it there would take two more requests.
        is_pushed = urlsplit(self._url).scheme.startswith("amqp")
        with (
            self._connected(app) as connection,
            app.amqp.TaskConsumer(
                connection, queues, on_message=arrived.append, prefetch_count=1, no_ack=not is_pushed
            ),
        ):
            last = None
            while self._await_room():
                id = None
                try:
                    # The broker sends nothing more until this.
                    if last and is_pushed:
                        last.ack()
                    if not (last := self._next(connection, arrived)):
                        return
                    id = str((last.headers or {}).get("id"))
                finally:
                    if id and re.fullmatch("[0-9a-f]{32}", id):
                        self._deliver(id)
                    else:
                        self.free()

    def _await_room(self) -> bool:
        while not self._closed.is_set():
            if self._room.acquire(timeout=1):
                return True
        return False

    def _next(self, connection: Any, arrived: deque[Any]) -> Any:
        for _ in range(_QUIET_SECONDS):
            if not (arrived or self._closed.is_set()):
                with suppress(TimeoutError):
                    connection.drain_events(timeout=1)
        return arrived.popleft() if arrived and not self._closed.is_set() else None


def _queue(app: Any, name: str) -> Any:
    """The prefix keeps apart the queues of an Airflow on the same broker."""
    return app.amqp.queues[f"cauce.{name}"]


def _verifying(url: str) -> dict[str, Any] | bool:
    """Left to itself, Celery accepts any certificate."""
    from ssl import CERT_REQUIRED

    parts = urlsplit(url)
    if parts.scheme == "rediss":
        return {"ssl_cert_reqs": CERT_REQUIRED}
    return parts.scheme == "amqps" and {"cert_reqs": CERT_REQUIRED, "server_hostname": parts.hostname}
