"""Cauce's stand-in for the ``airflow`` package."""

from cauce.dropin.airflow_importer import AirflowImporter as _AirflowImporter

_AirflowImporter().install()
