"""The names in Airflow's core that providers import, and users' files seldom do."""

from cauce.dropin.importer import table_of

_OFFERS = [
    ("cauce.dropin.providers_manager", "ProvidersManager", "providers_manager"),
    (
        "cauce.dropin.providers_manager",
        "ProvidersManagerTaskRuntime=ProvidersManager",
        "sdk.providers_manager_runtime",
    ),
]

TABLE = table_of("airflow", _OFFERS)
