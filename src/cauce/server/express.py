"""Takes a posted lineage event past the router, which would cost as much as storing it does."""

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from cauce.server import failures
from cauce.server.access import may_send


def is_event(scope: Scope) -> bool:
    return (scope["method"], scope["path"]) == ("POST", "/api/v1/lineage")


class Express:
    """Anyone else goes on to the router, where the same route refuses them."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not (is_event(scope) and may_send(scope["auth"])):
            return await self._app(scope, receive, send)
        from cauce.server.routes.lineage_intake import receive_event

        request = Request(scope, receive)
        try:
            response = await receive_event(request)
        except failures.EXPECTED as error:
            response = await failures.handle(request, error)
        return await response(scope, receive, send)
