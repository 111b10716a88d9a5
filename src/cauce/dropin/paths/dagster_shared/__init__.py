"""Cauce's stand-in for the ``dagster_shared`` package."""

from cauce.dropin import dagster_integrations as _names
from cauce.dropin.importer import TableImporter as _TableImporter

_TableImporter("dagster_shared", _names.SHARED, _names.ADVICE).install()
