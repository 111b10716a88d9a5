"""The ``airflow`` and ``dagster`` import paths: input formats, mapped onto our own objects."""
