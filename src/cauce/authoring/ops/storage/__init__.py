"""I/O managers: where outputs are stored, and inputs loaded from."""
