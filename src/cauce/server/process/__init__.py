"""``cauce serve`` as a process: its start, its port, its turn to lead, and its helpers."""
