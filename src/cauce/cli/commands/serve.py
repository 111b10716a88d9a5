"""``cauce serve``."""

import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from cauce.cli.common import Slots, airflows_folder
from cauce.cli.local.locating import Attribute, Directory, Module, Workspace, located


def serve(
    folder: Annotated[
        Path | None,
        Argument(
            help="A folder of workflows, or a Dagster project. [default: AIRFLOW_HOME/dags, or this one]"
        ),
    ] = None,
    file: Annotated[Path | None, Option("--python-file", "-f", help="Serve only this file.")] = None,
    module: Module = None,
    workspace: Workspace = None,
    attribute: Attribute = None,
    directory: Directory = None,
    host: Annotated[str | None, Option(help="The address to listen on. [default: 127.0.0.1]")] = None,
    port: Annotated[int | None, Option("--port", "-p", min=0, max=65535, help="[default: 3000]")] = None,
    slots: Slots = None,
    link: Annotated[
        bool | None, Option(help="Print a link that signs you in. [default: on a terminal]")
    ] = None,
) -> None:
    """Run workflows on their schedules, and serve the web UI and the API."""
    from msgspec.structs import replace

    from cauce.cli.terminal.output import show_problems
    from cauce.server.relay.configuration import checked
    from cauce.store.settings import read_configuration

    named = located(folder, file, workspace, module=module, attribute=attribute, directory=directory)
    source = _chosen(named) if isinstance(named, Path | None) else named
    given = {"host": host, "port": port, "slots": slots}
    configuration = read_configuration()
    show_problems("warning", checked(configuration))
    settings = replace(
        configuration.settings, **{name: value for name, value in given.items() if value is not None}
    )
    log_to_the_terminal()
    from cauce.server.process import serve

    raise Exit(serve.serve(source, settings, link=sys.stdout.isatty() if link is None else link))


def _chosen(named: Path | None) -> Path:
    from cauce.model.problems import Place, Refusal

    path = named or airflows_folder() or Path()
    if not path.exists():
        raise Refusal("There is no such file or folder. Make it, or name another.", Place(str(path)))
    # Not resolved: a deployment may swap a link.
    return Path(os.path.abspath(path))  # noqa: PTH100


def log_to_the_terminal() -> None:
    import logging

    from cauce.cli.terminal.output import printable, stamp

    class Plain(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            return printable(f"{stamp(record.created)} {super().format(record)}")

    handler = logging.StreamHandler()
    handler.setFormatter(Plain("%(levelname)s %(message)s"))
    logging.getLogger().addHandler(handler)
    logging.getLogger("cauce").setLevel(logging.INFO)
