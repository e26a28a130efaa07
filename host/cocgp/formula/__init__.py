"""Formulas: their expression trees, evaluation and printing."""
