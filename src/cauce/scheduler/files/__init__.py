"""Finds a user's workflow files and configs, and has a worker load them."""
