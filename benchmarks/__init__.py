"""Cauce beside its peers, on the same workloads. Run `python -m benchmarks --help`."""
