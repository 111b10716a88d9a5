"""The base of clients for outside systems."""

from typing import Any

from cauce.authoring.tasks.logs import LoggingMixin
from cauce.authoring.tasks.running.triggers import in_thread
from cauce.authoring.tasks.services.connection import Connection


class BaseHook(LoggingMixin):
    def __init__(self, logger_name: str | None = None) -> None:
        self.logger_name = logger_name

    @classmethod
    def get_connection(cls, conn_id: str) -> Connection:
        return Connection.get(conn_id)

    @classmethod
    async def aget_connection(cls, conn_id: str) -> Connection:
        return await in_thread(cls.get_connection, conn_id)

    @classmethod
    def get_hook(cls, conn_id: str, hook_params: dict[str, Any] | None = None) -> Any:
        """Return the hook that suits a connection's type."""
        return cls.get_connection(conn_id).get_hook(hook_params=hook_params)

    def get_conn(self) -> Any:
        """Return a client of the outside system."""
        raise NotImplementedError(f"{type(self).__name__} must define get_conn().")
