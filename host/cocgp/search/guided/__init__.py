"""The search that uses what a user knows.

It puts questions to `auto`, each a plain table such as that of a template's part or of
dimensionless groups. A referee fits the formulas that the answers give to the user's own rows.
"""

from cocgp.search.guided.method import Guided

__all__ = ["Guided"]
