"""Fits, prunes and checks the constants of a formula, in float64."""
