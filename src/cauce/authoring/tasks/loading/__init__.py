"""From a file's DAGs to workflows."""
