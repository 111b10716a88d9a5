"""Assets: ops and graphs whose outputs have lasting names. They compile to jobs."""
