"""Keeps the store's list of workflows true to the files that the server was given."""

from cauce.scheduler.catalog.loop import Catalog

__all__ = ["Catalog"]
