"""Waiting for an HTTP server to have something."""

from collections.abc import AsyncIterator, Callable, Collection, Sequence
from typing import Any

from cauce.authoring.tasks.running import calling
from cauce.authoring.tasks.running.triggers import OwnTrigger, TriggerEvent, in_thread, pause
from cauce.authoring.tasks.sensor import DeferrableSensor
from cauce.operators.http.hook import KEEP_ALIVE, HttpError, HttpHook


class HttpSensorTrigger(OwnTrigger):
    def __init__(
        self,
        endpoint: str | None = None,
        http_conn_id: str = "http_default",
        method: str = "GET",
        data: Any = None,
        headers: dict[str, Any] | None = None,
        extra_options: dict[str, Any] | None = None,
        poke_interval: float = 5.0,
        not_yet: Collection[str] = ("404",),
        request_kwargs: dict[str, Any] | None = None,
        hook_params: dict[str, Any] | None = None,
    ) -> None:
        self.endpoint, self.http_conn_id, self.method = endpoint, http_conn_id, method
        self.data, self.headers, self.extra_options = data, headers, extra_options
        self.poke_interval, self.not_yet = poke_interval, not_yet
        self.request_kwargs, self.hook_params = request_kwargs or {}, hook_params or {}

    def ask(self) -> Any:
        """Return the response, or None if its status means not yet."""
        hook = HttpHook(self.method, self.http_conn_id, **self.hook_params)
        try:
            return hook.run(self.endpoint, self.data, self.headers, self.extra_options, **self.request_kwargs)
        except HttpError as error:
            if str(error).startswith(tuple(self.not_yet)):
                return None
            raise

    async def run(self) -> AsyncIterator[TriggerEvent]:
        while await in_thread(self.ask) is None:
            await pause(self.poke_interval)
        yield TriggerEvent(True)


class HttpSensor(DeferrableSensor):
    """A 404 means not yet, and any other error fails it."""

    template_fields: Sequence[str] = ("endpoint", "request_params", "headers")

    def __init__(
        self,
        *,
        endpoint: str,
        http_conn_id: str = "http_default",
        method: str = "GET",
        request_params: dict[str, Any] | None = None,
        request_kwargs: dict[str, Any] | None = None,
        headers: dict[str, Any] | None = None,
        response_error_codes_allowlist: Collection[str | int] = ("404",),
        response_check: Callable[..., Any] | None = None,
        extra_options: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        self._hook_params = {name: kwargs.pop(name) for name in list(kwargs) if name in KEEP_ALIVE}
        super().__init__(**kwargs)
        self.endpoint, self.http_conn_id, self.method = endpoint, http_conn_id, method
        self.request_params, self.request_kwargs, self.headers = request_params, request_kwargs, headers
        self.response_error_codes_allowlist = tuple(map(str, response_error_codes_allowlist))
        self.response_check, self.extra_options = response_check, extra_options
        # The check needs the task's context, which no trigger has. This holds no process either.
        if self.deferrable and response_check:
            self.deferrable, self.mode = False, "reschedule"

    def poke(self, context: Any) -> Any:
        self.log.info("Asking for %s", self.endpoint)
        if (response := self.make_trigger(context).ask()) is None:
            return False
        return calling.call(self.response_check, [response], {}, context) if self.response_check else True

    def make_trigger(self, context: Any) -> HttpSensorTrigger:
        return HttpSensorTrigger(
            self.endpoint,
            self.http_conn_id,
            self.method,
            self.request_params,
            self.headers,
            self.extra_options,
            self.poke_interval,
            self.response_error_codes_allowlist,
            self.request_kwargs,
            self._hook_params,
        )
