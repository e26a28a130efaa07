"""Under `--cost area`: the entries of any front that are worth finishing for their circuits."""

import math

from cocgp.circuits.cost import AreaModel
from cocgp.circuits.inputs import Span
from cocgp.circuits.request import FINEST_SHARES, FIT_SHARE
from cocgp.search.auto.front import Entry, Front
from cocgp.search.auto.sample import Space
from cocgp.selection.pareto import undominated
from cocgp.specification import is_whole

MOST_FINISHED = 16
WORST_PER_RMS = 2  # about, once a formula is fitted for its worst row


def cheapest(fronts: list[Front], space: Space) -> list[Entry]:
    """Lineages keep other shapes than the main front does, and a longer one may be cheaper."""
    spans = {
        column: Span(scale.low, scale.high, is_whole(values[: space.size] + scale.shift))
        for column, (scale, values) in enumerate(
            zip(space.scales, space.sample.columns, strict=False)
        )
    }
    areas, target, allowed = AreaModel(spans), space.scales[-1], space.settings.max_error or 0
    finest = FINEST_SHARES[0] * (target.high - target.low) or 1

    def price(entry: Entry) -> tuple[int, float]:
        rms = math.exp(entry.cost / 2)
        room = allowed - 1.5 * WORST_PER_RMS * rms
        error = room if room > allowed / 4 else max(FIT_SHARE * rms, finest)
        return areas.area(space.printed(space.form(entry.tape)), error), entry.cost

    entries = {
        (e.size, e.cost): e
        for front in fronts
        for e in (*front.undominated, *fronts[0].niches.values())
    }
    prices = {key: price(entry) for key, entry in entries.items()}
    return [entries[key] for key in undominated(entries, prices.__getitem__)[-MOST_FINISHED:]]
