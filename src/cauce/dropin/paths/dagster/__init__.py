"""Cauce's stand-in for the ``dagster`` package."""

from cauce.dropin import dagster_integrations as _integrations
from cauce.dropin import dagster_names as _names
from cauce.dropin.importer import TableImporter as _TableImporter

_TableImporter("dagster", _integrations.with_internals(_names.TABLE), _names.ADVICE).install()
