"""Config schemas, and the reading of a run's config against them."""
