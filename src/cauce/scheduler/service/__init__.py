"""What a server's scheduler does beyond running tasks: it makes runs when they are due."""
