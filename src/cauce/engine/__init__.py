"""Decisions. Nothing here does I/O or reads a clock, so any run replays from its events."""
