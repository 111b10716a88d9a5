"""The variables of Airflow and of OpenLineage's clients that stand for settings. Only this spells them."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

SECRET = ("AIRFLOW__SMTP__SMTP_PASSWORD", "AIRFLOW__OPENLINEAGE__TRANSPORT", "OPENLINEAGE_API_KEY")

# The later of two for one setting is the stronger.
_SAME = {
    "OPENLINEAGE_NAMESPACE": "lineage_namespace",
    "AIRFLOW__OPENLINEAGE__NAMESPACE": "lineage_namespace",
    "AIRFLOW__OPENLINEAGE__TRANSPORT": "lineage_transport",
}
_SWITCHES_OFF = {
    "OPENLINEAGE_DISABLED": "lineage",
    "AIRFLOW__OPENLINEAGE__DISABLED": "lineage",
    "OPENLINEAGE_AIRFLOW_DISABLE_SOURCE_CODE": "lineage_source_code",
    "AIRFLOW__OPENLINEAGE__DISABLE_SOURCE_CODE": "lineage_source_code",
}
_UNREAD = (
    "OPENLINEAGE__",
    "OPENLINEAGE_CONFIG",
    "AIRFLOW__OPENLINEAGE__CONFIG_",
    "AIRFLOW__OPENLINEAGE__TRANSPORT_",
    "AIRFLOW__OPENLINEAGE__DISABLED_FOR_OPERATORS",
    "AIRFLOW__OPENLINEAGE__SELECTIVE_ENABLE",
    "AIRFLOW__OPENLINEAGE__CUSTOM_RUN_FACETS",
    "AIRFLOW__OPENLINEAGE__EMISSION_POLICY",
)


def translated(settings: Iterable[str]) -> Iterator[tuple[str, Any, str]]:
    """Yield a setting's name, its value and the variable that gave it, the weakest first."""
    for variable, name in _SWITCHES_OFF.items():
        if (text := os.environ.get(variable)) and (word := text.strip().lower()) not in ("false", "f", "0"):
            # Any other word is refused as it was written.
            yield name, False if word in ("true", "t", "1") else text, variable
    if url := os.environ.get("OPENLINEAGE_URL"):
        transport: dict[str, Any] = {"type": "http", "url": url}
        if endpoint := os.environ.get("OPENLINEAGE_ENDPOINT"):
            transport["endpoint"] = endpoint
        if key := os.environ.get("OPENLINEAGE_API_KEY"):
            transport["auth"] = {"type": "api_key", "apiKey": key}
        yield "lineage_transport", transport, "OPENLINEAGE_URL"
    smtp = {f"AIRFLOW__SMTP__{name.upper()}": name for name in settings if name.startswith("smtp_")}
    for variable, name in (smtp | _SAME).items():
        # To Airflow, an empty transport is none.
        if (text := os.environ.get(variable)) and text.strip() != "{}":
            yield name, text, variable


def unread() -> list[str]:
    """Return those that are set and would change lineage elsewhere, but change nothing here."""
    return sorted(name for name, text in os.environ.items() if text and name.startswith(_UNREAD))
