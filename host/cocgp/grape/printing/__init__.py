"""A program as Python, or as a drawing."""
