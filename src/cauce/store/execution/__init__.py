"""Runs, with their tasks, attempts and values."""
