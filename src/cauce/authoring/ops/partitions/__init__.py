"""Partitions, as users define them and as a context shows them."""
