"""Puts column names into source code, where they must stay text and stay apart."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

MAX_IDENTIFIER = 40


def quoted(name: str) -> str:
    """One line of ASCII between quotes, which can neither end a `//` comment nor continue it."""
    return json.dumps(name)


def identifiers(
    names: Sequence[str], reserved: Callable[[str], Any] = lambda name: False
) -> list[str]:
    """A distinct ASCII identifier for each name. Names that are fine as they are come first."""
    stems = [_stem(name) or f"x{place}" for place, name in enumerate(names)]
    chosen: dict[int, str] = {}
    taken = set()
    for place in sorted(range(len(names)), key=lambda place: stems[place] != names[place]):
        identifier = stems[place]
        while identifier in taken or reserved(identifier):
            identifier += f"_{place}"
        chosen[place] = identifier
        taken.add(identifier)
    return [chosen[place] for place in range(len(names))]


def port_names(features: Sequence[str], columns: Iterable[int]) -> dict[int, str]:
    names = identifiers(features)
    return {column: f"in_{names[column]}" for column in columns}


def fill(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["quoted"] = quoted
    return environment.get_template(template).render(values)


def _stem(name: str) -> str:
    unaccented = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    stem = "_".join(re.findall("[A-Za-z0-9]+", unaccented))[:MAX_IDENTIFIER].rstrip("_")
    return f"x_{stem}" if stem[:1].isdigit() else stem
