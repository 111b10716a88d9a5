"""The API's answers. The command line prints some of them with no server."""
