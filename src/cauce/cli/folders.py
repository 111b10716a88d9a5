"""For the ``dags`` commands that look into a folder of workflows."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

from cauce.cli.client import Client, connect
from cauce.cli.common import airflows_folder
from cauce.cli.finding import if_there
from cauce.model.home import Home
from cauce.model.problems import ManyRefusals, Place, Problem, Refusal, suggest
from cauce.store.settings import read_settings


def file_of(workflow: str, path: Path | None) -> Path:
    """Look where ``path`` says; or else at what the server knows, and then in Airflow's folder."""
    if path is None:
        with connect() as api:
            if known := if_there(api, "workflows", workflow):
                return Path(known["file"])
    if (path := path or airflows_folder()) is None:
        raise Refusal(f"No workflow {workflow!r} is known. Give its file, or its folder, with -f.")
    if not path.is_dir():
        return path
    from cauce.cli.commands.inspect import load_path

    _, loads = load_path(path)
    files = {spec.id: loaded.code.file for loaded in reversed(loads) for spec in loaded.workflows}
    if workflow not in files:
        missing = Problem(
            f"There is no workflow {workflow!r} here.{suggest(workflow, files)}", Place(str(path))
        )
        raise ManyRefusals([*(problem for loaded in loads for problem in loaded.errors), missing])
    return Path(files[workflow])


def have_reloaded(api: Client, path: Path | None) -> None:
    """Ask the server to load files again, and wait until it has."""
    asked = api.post("reload", path=path and os.path.abspath(path))  # noqa: PTH100 - links stay as given
    since, chosen = datetime.fromisoformat(asked["asked_at"]), set(asked["files"])
    while any(
        file["path"] in chosen and datetime.fromisoformat(file["loaded_at"]) < since
        for file in api.every("files")
    ):
        time.sleep(0.1)


def load_once(path: Path | None) -> None:
    """Do what a server does as it starts. Meanwhile none can start, and fill the list from elsewhere."""
    from cauce.scheduler.catalog import Catalog
    from cauce.store.coordination.owners import SERVER, Owner
    from cauce.store.database import Database

    if (path := path or airflows_folder()) is None:
        raise Refusal("No server is up on this home, so name the folder to load.")
    if not path.exists():
        raise Refusal("There is no such file or folder.", Place(str(path)))
    settings = read_settings()
    home = Home(settings.home)
    with Owner(home, SERVER), Database.of(settings) as database, ThreadPoolExecutor(1) as thread:
        catalog = Catalog(database, settings, path)
        running = thread.submit(catalog.run)
        running.add_done_callback(lambda _: catalog.settled.set())
        try:
            catalog.settled.wait()
        finally:
            catalog.stop()
        running.result()
