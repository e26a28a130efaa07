"""Cartesian genetic programming: the genome and the (1+λ) loop."""
