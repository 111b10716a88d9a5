"""dbt projects as assets: what ``dagster_dbt`` leads to. dbt is only ever run as a command."""
