"""Takes the two most frequent requests past the router, which would cost as much as storing them does."""

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from cauce.server import failures
from cauce.server.security.access import may_send
from cauce.store.access import roles


def is_event(scope: Scope) -> bool:
    return (scope["method"], scope["path"]) == ("POST", "/api/v1/lineage")


def is_exchange(scope: Scope) -> bool:
    return (scope["method"], scope["path"]) == ("POST", "/api/work/exchange")


class FastPath:
    """Anyone else goes on to the router, where the same route refuses them."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if is_event(scope) and may_send(scope["auth"]):
            from cauce.server.routes.lineage_intake import receive_event as route
        elif is_exchange(scope) and scope["auth"].role == roles.WORKER:
            from cauce.server.routes.work import exchange_with_worker as route
        else:
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        try:
            response = await route(request)
        except failures.EXPECTED as error:
            response = await failures.handle(request, error)
        return await response(scope, receive, send)
