"""Values on their way between tasks."""
