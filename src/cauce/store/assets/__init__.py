"""Assets: what they are, and what has happened to them."""
