"""HTTP, on the requests library."""
