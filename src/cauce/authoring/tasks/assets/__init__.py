"""The data that tasks declare."""
