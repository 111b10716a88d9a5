"""A child is the process of one job."""
