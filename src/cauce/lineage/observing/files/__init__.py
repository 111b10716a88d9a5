"""Observes data files: those opened in plain Python, by DataFrame libraries and through fsspec."""
