"""Reads from a job's JSON Schema whether its form has anything to ask."""

from typing import Any


def asks_of_job(schema: dict[str, Any]) -> bool:
    """Every job has the same sections, even if they are empty or hold only the engine's own settings."""
    return bool(schema.get("required")) or any(
        "properties" not in entry or (entry["properties"] and name not in ("execution", "loggers"))
        for name, entry in schema.get("properties", {}).items()
    )


def asks_of_step(schema: Any, id: str) -> bool:
    """Its entry is at ``ops.outer.ops.inner.config``."""
    for key in (*(key for name in id.split(".") for key in ("ops", name)), "config"):
        if not isinstance(schema := schema.get("properties", {}).get(key), dict):
            return False
    return bool(schema.keys() - {"default", "description"})
