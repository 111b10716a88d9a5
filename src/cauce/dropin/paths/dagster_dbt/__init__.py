"""Cauce's stand-in for the ``dagster_dbt`` package."""

from cauce.dropin import dagster_integrations as _names
from cauce.dropin.importer import TableImporter as _TableImporter

_TableImporter("dagster_dbt", _names.DBT, _names.ADVICE).install()
