"""Backs a store up, cleans it, and copies it."""
