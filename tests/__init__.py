"""A regular package, or the `tests` that marquez-python installs would hide it from the benchmarks."""
