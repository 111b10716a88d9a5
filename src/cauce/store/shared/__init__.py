"""A store on a database server, which several machines can use at once."""
