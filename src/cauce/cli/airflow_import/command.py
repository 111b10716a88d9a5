"""Secrets go first, so that a wrong key imports nothing, and pause states last, after each DAG's past."""

import os
from dataclasses import asdict
from pathlib import Path

from cauce.cli.airflow_import import entries
from cauce.cli.airflow_import.history import History
from cauce.cli.airflow_import.report import Report
from cauce.cli.airflow_import.source import opened
from cauce.cli.exchange import read_text
from cauce.cli.terminal.output import show_json, show_problems
from cauce.model.problems import Problem, Refusal
from cauce.store.database import Database, Unwritable
from cauce.store.settings import has_store, read_settings


def import_airflow(
    url: str,
    key: str,
    key_file: Path | None,
    *,
    secrets: bool,
    switch_on: bool | None,
    overwrite: bool,
    dry_run: bool,
    as_json: bool,
) -> int:
    if os.environ.get("CAUCE_API_URL"):
        raise Refusal(
            "This writes to the home itself. Run it where the server's home is, without CAUCE_API_URL."
        )
    settings = read_settings()
    began = False
    try:
        with opened(url) as source:
            found = entries.read(source, read_text(key_file) if key_file else key, secrets)
            report = Report(source.version, dry_run, source.scheduler_is_running())
            if switch_on is None and report.scheduler_running:
                switch_on = False
                report.warnings.append(
                    "Airflow's scheduler is running, so every DAG arrives paused, or both would run it. "
                    "Stop it, and import again."
                )
            paused = {row.dag_id: switch_on is False or bool(row.is_paused) for row in source.rows("dag")}
            with Database(None) if dry_run and not has_store(settings) else Database.of(settings) as database:
                with database.read() if dry_run else database.write() as connection:
                    entries.store(connection, database.sealer, found, report, overwrite)
                history, began = History(database, report), not dry_run
                history.import_runs(source)
                history.hand_over(paused, overwrite)
    except (Refusal, Unwritable) as error:
        if not began:
            raise (
                error if isinstance(error, Refusal) else Refusal(f"The store cannot be written: {error}.")
            ) from None
        show_problems(
            "error", [Problem(f"The import stopped part of the way: {error}. Run it again to finish.")]
        )
        return 1
    if settings.airflow_defaults != source.version:
        report.warnings.append(
            f"Set airflow_defaults to {source.version}. A file that gets the other version's defaults "
            "has other logical dates than Airflow gave it."
        )
    report.explain()
    if as_json:
        show_json(asdict(report))
    else:
        report.show()
    return 0
