"""Jinja templates in an operator's fields."""
