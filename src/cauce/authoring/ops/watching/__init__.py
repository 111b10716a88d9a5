"""Sensors that watch runs and assets."""
