"""The names of ``from cauce import ...``."""

from cauce.dropin import airflow_names, dagster_names
from cauce.dropin.importer import load

# Where both styles have a name, the first one's is meant.
NAMES = dagster_names.NATIVE | airflow_names.NATIVE


def resolve(name: str) -> object:
    if name not in NAMES:
        raise AttributeError(f"module 'cauce' has no attribute {name!r}")
    return load(NAMES[name])
