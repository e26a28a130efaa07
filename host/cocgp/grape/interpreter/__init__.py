"""Runs a program's graph, and scores it on examples."""
