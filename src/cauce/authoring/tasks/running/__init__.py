"""A task as it runs."""
