"""Polynomials of a few terms, which many laws of change are. A smoothed slope has smooth errors, so
a plain search of it may pass them over for a formula that follows those errors."""

from collections.abc import Iterator, Sequence
from itertools import combinations, combinations_with_replacement

import numpy as np

from cocgp.formula.evaluate import evaluate
from cocgp.formula.expression import Expression, call, column, number
from cocgp.search.guided.rows import Rows

MOST_PRODUCTS, MOST_TERMS, DEGREE = 36, 3, 3


def sparse_polynomials(rows: Rows, columns: Sequence[int]) -> Iterator[Expression]:
    """The best with each number of terms, by trying every choice of the lowest products."""
    products: list[list[Expression]] = []
    for degree in range(DEGREE + 1):
        for own in combinations_with_replacement(columns[:MOST_PRODUCTS], degree):
            products.append([_power(place, own.count(place)) for place in dict.fromkeys(own)])
        if len(products) >= MOST_PRODUCTS:
            break
    del products[MOST_PRODUCTS:]
    values = [evaluate(call("mul", number(1), number(1), *factors), rows.X) for factors in products]
    residuals, slopes = rows.linearised(np.zeros(len(rows.X)), np.array(values))
    lengths = np.linalg.norm(slopes, axis=1) + 1e-300
    slopes = np.nan_to_num(slopes / lengths[:, None])
    gram, matches = slopes @ slopes.T + 1e-12 * np.eye(len(slopes)), slopes @ residuals
    for count in range(1, min(MOST_TERMS, len(products)) + 1):
        sets = np.array([*combinations(range(len(products)), count)])
        fitted = np.linalg.solve(gram[sets[:, :, None], sets[:, None]], matches[sets][..., None])[
            ..., 0
        ]
        best = (fitted * matches[sets]).sum(axis=1).argmax()
        pairs = zip(sets[best], fitted[best] / lengths[sets[best]], strict=True)
        terms = [call("mul", number(c), *products[k]) if k else number(c) for k, c in pairs]
        yield call("add", *terms) if count > 1 else terms[0]


def _power(place: int, exponent: int) -> Expression:
    return call("pow", column(place), number(exponent)) if exponent > 1 else column(place)
