"""Cauce runs Airflow DAGs and Dagster jobs on one small engine.

``from cauce import DAG, task, op, job`` gives the same objects as the ``airflow`` and ``dagster`` paths.
"""

__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    # Lazy, so that the command line and a file in one style never pay for the other style.
    from cauce.dropin.native import resolve

    return resolve(name)
