"""Joins engine, store and executor."""
