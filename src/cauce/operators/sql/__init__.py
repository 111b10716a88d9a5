"""Hooks and operators for SQL databases."""
