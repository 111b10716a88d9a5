"""Airflow's routes, each under both of its versions' prefixes."""

from cauce.server.airflow_api import dags, runs, service, tasks, variables  # noqa: F401
from cauce.server.airflow_api.routing import router

__all__ = ["router"]
