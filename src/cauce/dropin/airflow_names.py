"""Where each name under ``airflow`` leads."""

from cauce.dropin.importer import Table

TABLE: Table = {}

NATIVE: dict[str, str] = {}
"""Those that ``from cauce import ...`` offers too."""

ADVICE = "docs/airflow.md in Cauce's manual lists what is supported."
