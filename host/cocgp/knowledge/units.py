"""The columns' units, and the dimensionless groups that they form."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from cocgp.arrays import Floats
from cocgp.errors import InputError
from cocgp.formula.expression import Expression
from cocgp.knowledge.columns import name_and_unit, place_of
from cocgp.knowledge.dimensions import of_constants
from cocgp.knowledge.series import Rate

log = logging.getLogger(__name__)

HEADERS = "headers"
MAX_CHARACTERS = 60
BASES_DRAWN = 40
_BARE_POWER = re.compile(r"(?<=[^\W\d_])(-?[1-9])(?![\w.])")  # as in kg/m3 or m s-1
# Numbers stand only as a leading 1 or as small exponents, so Pint has no sums to work out.
_EXPONENT = re.compile(r"(\*\*|\^) ?(-?\d\d?(\.\d+)?|\(-?\d\d?([./]\d+)?\))(?![\d )]*(\*\*|\^))")


class Basis(NamedTuple):
    """The target is `scale` times a function of the `groups`. Each is a row of the columns'
    exponents."""

    scale: Floats
    groups: Floats
    repeating: tuple[int, ...]  # the columns of the scale; each other one has a group of its own


@dataclass(frozen=True)
class Units:
    """Each table has a row of exponents for each feature, and last for the target."""

    dimensions: Floats  # of length, mass and so on
    spellings: tuple[tuple[list[str], Floats], ...]  # of named units: the user's, and perhaps SI's
    sizes: Floats  # the logarithm of each one's unit, in SI's

    @classmethod
    def read(
        cls, text: str, columns: Sequence[str], rate: Rate | None, is_score: bool = False
    ) -> "Units":
        """`text` is like "m=kg, v=m/s", or has the word "headers". The target is the last column,
        unless it is a rate. A class's score is a plain number."""
        given: dict[int, str] = {}
        items = filter(None, map(str.strip, text.split(",")))
        for item in sorted(items, key=HEADERS.__eq__):
            name, equals, unit = map(str.strip, item.rpartition("="))
            if item == HEADERS:
                found = enumerate(map(name_and_unit, columns))
                given = {place: own for place, (_, own) in found if own is not None} | given
            elif not equals or ("=" in name and name not in columns):
                raise InputError(f"units: write {item[:60]!r} as column=unit, with commas between")
            elif given.setdefault(place_of(name, columns, "units"), unit) != unit:
                raise InputError(f"units: {name!r} has two")
        names = {columns[place]: unit for place, unit in given.items()}
        names |= {columns[-1]: "1"} if is_score else {}
        if (target := columns[rate.of if rate else -1]) not in names:
            raise InputError(f"units: the target {target!r} needs one too, or 1 for none")
        if plain := [name for name in columns if name not in names]:
            log.info("Taken as having no unit: %s", ", ".join(plain))
        units = [_parsed(names.get(name, ""), name) for name in columns]
        units += [units[rate.of] / units[rate.against]] if rate else []
        factors, in_si = zip(*map(_registry().get_base_units, units), strict=True)
        spellings = [units, *[in_si] * np.allclose(factors, 1, rtol=1e-9, atol=0)]
        dimensions = _exponents([unit.dimensionality for unit in units])[1]
        spelt = tuple(_exponents([*map(_symbols, each)]) for each in spellings)
        return cls(dimensions, spelt, np.log(np.abs(factors))[:, None])

    def with_plain(self, count: int) -> "Units":
        """With so many more features, last, that have no unit."""

        def longer(table: Floats) -> Floats:
            return np.insert(table, [-1] * count, 0, axis=0) if count else table

        spellings = tuple((symbols, longer(table)) for symbols, table in self.spellings)
        return Units(longer(self.dimensions), spellings, longer(self.sizes))

    def dimensional(self, expression: Expression, values: Sequence[float]) -> int | None:
        """How many of a formula's constants need units; None if no units would do."""
        found, is_consistent = of_constants(expression, values, self.dimensions)
        return int(found.any(axis=1).sum()) if is_consistent else None

    def of_constants(self, expression: Expression, values: Sequence[float]) -> list[str]:
        """Each constant's unit, which is empty for a plain number. One in cm/m is not plain."""
        needed = of_constants(expression, values, np.c_[self.dimensions, self.sizes])[0]
        for symbols, table in self.spellings:
            found, is_consistent = of_constants(expression, values, table)
            if is_consistent:
                return [
                    _written(symbols, row) if n.any() else ""
                    for row, n in zip(found, needed, strict=True)
                ]
        return [""] * len(values)

    def bases(self, X: Floats) -> list[Basis]:
        """Ways to make the table dimensionless by Buckingham's theorem, the plainest first. There
        are none if the features can't give the target's unit."""
        features = self.dimensions[:-1]
        rng, found = np.random.default_rng(0), {}
        divisors = np.flatnonzero((X.min(axis=0) > 0) | (X.max(axis=0) < 0))
        others = np.flatnonzero(X.all(axis=0))
        for _ in range(BASES_DRAWN):
            chosen: list[int] = []
            for place in [*rng.permutation(divisors), *rng.permutation(others)]:
                if features[place].any() and np.linalg.matrix_rank(
                    features[[*chosen, place]]
                ) > len(chosen):
                    chosen.append(int(place))
            powers = np.zeros((len(self.dimensions), len(features)))
            powers[:, chosen] = np.linalg.lstsq(features[chosen].T, self.dimensions.T)[0].T.round(9)
            reached = np.isclose(powers @ features, self.dimensions, atol=1e-6).all(axis=1)
            reached &= ~((powers % 1 != 0) & (X.min(axis=0) < 0)).any(axis=1)
            groups = (np.eye(len(features)) - powers[:-1])[reached[:-1]]
            if reached[-1]:
                found[frozenset(chosen)] = Basis(powers[-1], groups[groups.any(axis=1)], (*chosen,))
        return sorted(found.values(), key=_oddness)


def _oddness(basis: Basis) -> float:
    powers = np.vstack([basis.scale, basis.groups])
    return float(np.abs(powers).sum() + 2 * np.count_nonzero(powers % 1))


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


def _parsed(text: str, column: str) -> Any:
    text = "" if text.strip() in ("1", "-") else text
    spelt = _BARE_POWER.sub(r"^\1", text[: MAX_CHARACTERS + 1])
    bare = re.sub(r"^\s*1\s*/", "", _EXPONENT.sub("", spelt))
    try:
        if len(text) > MAX_CHARACTERS or re.search(r"\*\*|\^|(?<!\w)[0-9]", bare):
            raise ValueError(text)
        return _registry().parse_units(spelt, as_delta=True)
    except Exception:  # Pint's parser raises many kinds, assertions among them
        raise InputError(f"units: {text[:MAX_CHARACTERS]!r}, for {column!r}, is no unit") from None


def _symbols(unit: Any) -> dict[str, Any]:
    from pint.util import to_units_container

    powers = to_units_container(unit).items()
    return {_registry().get_symbol(name): power for name, power in powers if name != "radian"}


def _exponents(units: list[Any]) -> tuple[list[str], Floats]:
    names = list(dict.fromkeys(name for unit in units for name in unit)) or [""]
    return names, np.array([[dict(unit).get(name, 0) for name in names] for unit in units], float)


def _written(symbols: list[str], powers: Floats) -> str:
    def side(sign: int) -> list[str]:
        pairs = zip(symbols, (sign * powers).tolist(), strict=True)
        return [name if p == 1 else f"{name}^{p:.4g}" for name, p in pairs if p > 0]

    return "/".join(["*".join(side(1)) or "1", *side(-1)])
