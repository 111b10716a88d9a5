"""A task that makes one HTTP request, or one for each page."""

from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from cauce.authoring.tasks.exceptions import AirflowException
from cauce.authoring.tasks.operator import BaseOperator
from cauce.authoring.tasks.running import calling
from cauce.authoring.tasks.running.triggers import OwnTrigger, TriggerEvent, in_thread
from cauce.authoring.tasks.services.configuration import deferrable_by_default
from cauce.operators.http.hook import KEEP_ALIVE, HttpHook


@dataclass
class HttpTrigger(OwnTrigger):
    """Its event is the response. After a restart of the server, it makes the request again."""

    http_conn_id: str = "http_default"
    auth_type: Any = None
    method: str = "POST"
    endpoint: str | None = None
    headers: dict[str, Any] | None = None
    data: Any = None
    extra_options: dict[str, Any] | None = None
    request_kwargs: dict[str, Any] = field(default_factory=dict)
    retry_args: dict[str, Any] | None = None
    hook_params: dict[str, Any] = field(default_factory=dict)

    def ask(self, hook: HttpHook) -> Any:
        arguments = {name: getattr(self, name) for name in ("endpoint", "data", "headers", "extra_options")}
        if self.retry_args:
            return hook.run_with_advanced_retry(self.retry_args, **arguments, **self.request_kwargs)
        return hook.run(**arguments, **self.request_kwargs)

    async def run(self) -> AsyncIterator[TriggerEvent]:
        hook = HttpHook(self.method, self.http_conn_id, self.auth_type, **self.hook_params)
        yield TriggerEvent(await in_thread(self.ask, hook))


class HttpOperator(BaseOperator):
    """Its value is the response's text, or what ``response_filter`` makes of the response."""

    template_fields: Sequence[str] = ("endpoint", "data", "headers")

    def __init__(
        self,
        *,
        endpoint: str | None = None,
        method: str = "POST",
        data: Any = None,
        headers: dict[str, Any] | None = None,
        http_conn_id: str = "http_default",
        auth_type: Any = None,
        extra_options: dict[str, Any] | None = None,
        request_kwargs: dict[str, Any] | None = None,
        retry_args: dict[str, Any] | None = None,
        pagination_function: Callable[..., Any] | None = None,
        response_check: Callable[..., Any] | None = None,
        response_filter: Callable[..., Any] | None = None,
        log_response: bool = False,
        deferrable: bool | None = None,
        **kwargs: Any,
    ) -> None:
        self._hook_params = {name: kwargs.pop(name) for name in list(kwargs) if name in KEEP_ALIVE}
        super().__init__(**kwargs)
        self.endpoint, self.method, self.data, self.headers = endpoint, method, data or {}, headers or {}
        self.http_conn_id, self.auth_type = http_conn_id, auth_type
        self.extra_options, self.request_kwargs = extra_options or {}, request_kwargs or {}
        self.retry_args, self.pagination_function = retry_args, pagination_function
        self.response_check, self.response_filter = response_check, response_filter
        self.log_response = log_response
        self.deferrable = deferrable_by_default() if deferrable is None else deferrable

    @property
    def hook(self) -> HttpHook:
        return HttpHook(self.method, self.http_conn_id, self.auth_type, **self._hook_params)

    def execute(self, context: Any) -> Any:
        return self._go_on(context, [])

    def execute_complete(self, context: Any, event: Any, pages: list[Any]) -> Any:
        return self._go_on(context, [*pages, event])

    def _go_on(self, context: Any, pages: list[Any]) -> Any:
        changes: dict[str, Any] = {}
        while not pages or (self.pagination_function and (changes := self.pagination_function(pages[-1]))):
            trigger = self._request(changes)
            if self.deferrable:
                self.defer(trigger=trigger, method_name="execute_complete", kwargs={"pages": pages})
            pages.append(trigger.ask(self.hook))
        texts = [page.text for page in pages]
        response, text = (pages, texts) if self.pagination_function else (pages[0], texts[0])
        if self.log_response:
            self.log.info("%s", text)
        if self.response_check and not calling.call(self.response_check, [response], {}, context):
            raise AirflowException("response_check did not accept the response.")
        return calling.call(self.response_filter, [response], {}, context) if self.response_filter else text

    def _request(self, changes: dict[str, Any]) -> HttpTrigger:
        names = ("endpoint", "headers", "data", "extra_options")
        arguments = {name: _merged(getattr(self, name), changes.get(name)) for name in names}
        return HttpTrigger(
            self.http_conn_id,
            self.auth_type,
            self.method,
            request_kwargs=self.request_kwargs,
            retry_args=self.retry_args,
            hook_params=self._hook_params,
            **arguments,
        )


def _merged(own: Any, changed: Any) -> Any:
    if isinstance(own, dict) and isinstance(changed, dict):
        return own | {key: _merged(own.get(key), value) for key, value in changed.items()}
    return own if changed is None else changed
