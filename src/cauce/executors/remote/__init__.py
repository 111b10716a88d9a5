"""``cauce worker``: takes attempts from a broker, and has a worker process on this machine run them."""
