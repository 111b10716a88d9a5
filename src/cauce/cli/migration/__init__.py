"""What `cauce inspect` says of each file: what it lacks here, and what it would do differently."""
