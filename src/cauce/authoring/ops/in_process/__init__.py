"""Jobs and ops that are run in the caller's process, as tests do."""
