"""Selection for both CGP and GRAPE: strategies, Pareto fronts, niches and fitness predictors.

They see only sizes and errors, never a genotype.
"""
