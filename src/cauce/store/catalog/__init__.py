"""The server's files, and the workflows in them."""
