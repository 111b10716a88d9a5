"""``cauce users``."""

import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, prompt

from cauce.cli.client import connect
from cauce.cli.common import AsJson
from cauce.cli.terminal.listing import Format, Output, note, show_list
from cauce.cli.terminal.output import show
from cauce.server.process import address
from cauce.server.security import links
from cauce.store.settings import read_settings

app = Typer()

_ROLES = "viewer, operator, admin, or one that `cauce roles set` made."


@app.command()
def create(
    name: str,
    role: Annotated[str, Option(help=_ROLES)],
    no_password: Annotated[bool, Option("--no-password", help="They sign in only by link.")] = False,
) -> None:
    """Add a user. The password is asked for, or read from standard input."""
    password = None if no_password else _password()
    with connect() as api:
        made = api.post("users", name=name, role=role, password=password)
    show(f"Added {made['name']}, with the role {role}.")


@app.command("list")
def list_(output: Output = Format.TABLE, as_json: AsJson = False) -> None:
    """List the users."""
    with connect() as api:
        users = api.every("users")
    columns = ["name", "role", "disabled", "oidc", "signed_in_at"]
    show_list(users, columns, output, as_json, empty="There are no users. `cauce users create` adds one.")


@app.command()
def link(
    name: Annotated[str | None, Argument(help="Without it, the home's owner, as an admin.")] = None,
) -> None:
    """Print a link that signs a browser in. It works once, within 15 minutes."""
    settings = read_settings()
    with connect() as api:
        code = api.post("sign-in-links", name=name)["code"]
    running = address.find(Path(settings.home))
    url = settings.public_url or os.environ.get("CAUCE_API_URL") or (running and running.url)
    show(links.link(url or f"http://localhost:{settings.port}", code))
    if not api.served:
        note("No server is running on this home. Start `cauce serve` before you open it.")


@app.command()
def password(name: str) -> None:
    """Set a user's password, and end their sessions. It is asked for, or read from standard input."""
    _change(name, f"Set the password of {name}.", password=_password())


@app.command("set-role")
def set_role(name: str, role: Annotated[str, Argument(help=_ROLES)]) -> None:
    """Give a user another role, at once."""
    _change(name, f"{name} has the role {role}.", role=role)


@app.command()
def disable(name: str) -> None:
    """Keep a user out, end their sessions, and revoke the tokens that they made."""
    _change(name, f"Disabled {name}.", disabled=True)


@app.command()
def enable(name: str) -> None:
    """Let a disabled user sign in again."""
    _change(name, f"Enabled {name}.", disabled=False)


@app.command()
def delete(name: str) -> None:
    """Delete a user, with their sessions and the tokens that they made."""
    with connect() as api:
        api.delete("users", name)
    show(f"Deleted {name}.")


@app.command()
def sessions(
    name: Annotated[str | None, Argument(help="Only this user's.")] = None,
    output: Output = Format.TABLE,
    as_json: AsJson = False,
) -> None:
    """List the browsers that are signed in."""
    with connect() as api:
        found = api.every("sessions", name=name and name.lower())
    columns = ["id", "name", "way", "address", "created_at", "expires_at"]
    show_list(found, columns, output, as_json, empty="Nobody is signed in.")


@app.command()
def revoke(id: Annotated[int, Argument(help="As `cauce users sessions` shows it.")]) -> None:
    """End a session, at once."""
    with connect() as api:
        api.delete("sessions", id)
    show(f"Ended session {id}.")


def _change(name: str, done: str, **fields: object) -> None:
    with connect() as api:
        api.patch("users", name, **fields)
    show(done)


def _password() -> str:
    """Never an option: others on the machine can read a command line."""
    if sys.stdin.isatty():
        return str(prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.readline().rstrip("\r\n")
