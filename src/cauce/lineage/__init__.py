"""Where data came from: SQL parsing, observing a task's I/O, OpenLineage events and their transports."""
