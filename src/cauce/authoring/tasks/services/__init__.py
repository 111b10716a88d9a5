"""What a task looks up outside its own run."""
