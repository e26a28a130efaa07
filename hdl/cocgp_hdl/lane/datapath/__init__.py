"""Runs programs on rows."""
