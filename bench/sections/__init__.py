"""A module for each part of the benchmark, whose `run` prints its tables."""
