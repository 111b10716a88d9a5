"""When a DAG runs, and by when it should have."""
