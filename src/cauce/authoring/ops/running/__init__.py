"""An op as it runs."""
