"""All that a user has said of one table, read and checked against its columns."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from cocgp.errors import InputError
from cocgp.knowledge.columns import place_of
from cocgp.knowledge.groups import Groups
from cocgp.knowledge.matching import Filling, filling
from cocgp.knowledge.reader import Definition, Template, read_definitions, read_template
from cocgp.knowledge.series import Rate, Series
from cocgp.knowledge.units import Units
from cocgp.operators import own_functions, plain_name
from cocgp.settings import Settings

if TYPE_CHECKING:
    from cocgp.knowledge.shape import Shape

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Known:
    template: Template | None = None
    start: Template | None = None
    filling: Filling | None = None  # the start, as values for the template's constants and parts
    defined: dict[str, Definition] = field(default_factory=dict)
    units: Units | None = None
    shape: "Shape | None" = None
    groups: Groups | None = None
    rate: Rate | None = None
    series: Series | None = None
    classes: tuple[str, ...] = ()

    @classmethod
    def read(
        cls, settings: Settings, features: Sequence[str], target: str, classes: Sequence[str] = ()
    ) -> "Known":
        """What the settings say."""
        defined = read_definitions(settings.define) if settings.define else {}
        own = {plain_name(f.name): Definition.of(f) for f in own_functions(settings.functions)}
        template, start = (
            None if text is None else read_template(role, text, features, target, defined | own)
            for role, text in (("template", settings.template), ("start", settings.start))
        )
        if start and start.parts:
            raise InputError(f"start: unknown function {start.parts[0].name!r}")
        if given := template or start:
            _announce(given)
        rate = None
        if settings.rate is not None:
            rate = Rate(features.index(target), place_of(settings.rate, features, "rate"))
            if rate.of == rate.against:
                raise InputError(f"rate: name the column of time, not the target {target!r}")
        units = None
        if settings.units is not None:
            columns = features if rate else [*features, target]
            units = Units.read(settings.units, columns, rate, is_score=bool(classes))
        filled, shape = template and start and filling(template, start), _shape(settings, features)
        return cls(template, start, filled, defined, units, shape, rate=rate, classes=(*classes,))

    @property
    def guides(self) -> bool:
        """Whether it takes more than one plain search on the table as it is."""
        return any((self.template, self.start, self.units, self.groups, self.rate, self.classes))


def _announce(template: Template) -> None:
    if template.constants:
        log.info("Constants to fit: %s", ", ".join(template.constants))
    if template.parts:
        log.info("Parts to search for: %s", ", ".join(part.name for part in template.parts))


def _shape(settings: Settings, features: Sequence[str]) -> "Shape | None":
    if not (settings.increasing or settings.decreasing or settings.positive):
        return None
    from cocgp.knowledge.shape import Shape  # it loads kernels

    rising = {place_of(name, features, "increasing") for name in settings.increasing or ()}
    falling = {place_of(name, features, "decreasing") for name in settings.decreasing or ()}
    if both := rising & falling:
        raise InputError(f"{features[both.pop()]!r} can't be both increasing and decreasing")
    directions = sorted([(place, 1) for place in rising] + [(place, -1) for place in falling])
    return Shape((*directions,), settings.positive)
