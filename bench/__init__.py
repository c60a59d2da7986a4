"""Benchmarks of the shipped binary. Each module with a `main` is one; `make bench` runs them."""
