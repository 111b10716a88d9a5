"""Cauce's stand-in for the ``airflow`` package."""

from cauce.dropin import airflow_names as _names
from cauce.dropin.importer import TableImporter as _TableImporter

_TableImporter("airflow", _names.TABLE, _names.ADVICE).install()
