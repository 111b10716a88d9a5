"""``cauce worker``, and ``cauce workers``, which lists them."""

import os
from typing import Annotated

from typer import Exit, Option

from cauce.cli.common import AsJson, Slots


def worker(
    queues: Annotated[
        str, Option("--queues", "-q", metavar="A,B", help="The queues to take tasks from.")
    ] = "default",
    slots: Slots = None,
    name: Annotated[str | None, Option(help="How it is listed. [default: this machine's name]")] = None,
) -> None:
    """Run a server's tasks on this machine. Reads CAUCE_BROKER_URL, CAUCE_API_URL and CAUCE_TOKEN."""
    import socket

    import msgspec

    from cauce.cli.client import given_token
    from cauce.cli.commands.serve import log_to_the_terminal
    from cauce.executors.remote.agent import Agent
    from cauce.model.api_url import ApiUrl
    from cauce.model.problems import Refusal
    from cauce.model.remote import Join
    from cauce.store.settings import read_settings
    from cauce.worker import process_tree

    settings, urls, token = read_settings(), _parts(os.environ.get("CAUCE_API_URL", "")), given_token()
    needed = {"CAUCE_BROKER_URL": settings.broker_url, "CAUCE_API_URL": urls, "CAUCE_TOKEN": token}
    if missing := [variable for variable, value in needed.items() if not value]:
        raise Refusal(
            f"A worker needs {' and '.join(missing)}. `cauce tokens create --role worker` makes its token."
        )
    wanted = {
        "name": name or socket.gethostname(),
        "queues": _parts(queues),
        "slots": slots or settings.slots,
    }
    try:
        joining = msgspec.convert(wanted, Join)
    except msgspec.ValidationError as error:
        raise Refusal(f"A worker needs a name, a queue or more, and slots: {error}.") from None
    del os.environ["CAUCE_TOKEN"]
    process_tree.keep_private()
    log_to_the_terminal()
    raise Exit(Agent(settings, list(map(ApiUrl, urls)), token, joining).run())


def workers(as_json: AsJson = False) -> None:
    """List the workers on other machines, and what waits in each queue."""
    from cauce.cli.client import connect
    from cauce.cli.terminal.listing import Format, show_list
    from cauce.cli.terminal.output import show_json

    with connect() as api:
        found = api.get("workers")
    if as_json:
        show_json(found)
        return
    rows = [one | {"queues": ", ".join(one["queues"])} for one in found["workers"]]
    columns = ["name", "state", "queues", "running", "slots", "seen_at"]
    show_list(rows, columns, Format.TABLE, False, empty="There are no workers. `cauce worker` starts one.")
    if found["queues"]:
        show_list(
            found["queues"], ["name", "local", "workers", "slots", "running", "queued"], Format.TABLE, False
        )


def _parts(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))
