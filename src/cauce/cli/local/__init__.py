"""For commands that load and run workflows themselves, with no server."""
