"""Breeds offspring, turns them into instructions, and selects among them."""
