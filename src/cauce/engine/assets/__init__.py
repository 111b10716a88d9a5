"""Decisions about assets: where each stands, what is stale, and what to run in which order."""
