"""What users store for their tasks to use."""
