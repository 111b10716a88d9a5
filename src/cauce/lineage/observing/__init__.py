"""Notes what a task reads and writes, in its own process, without ever changing what it does."""
