"""Real values on whole-number nodes, with a bound on the error that each has gathered."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from cocgp.circuits import arithmetic
from cocgp.circuits import netlist as net
from cocgp.circuits.area import luts
from cocgp.circuits.netlist import Node, Unbuildable

FLOAT_NOISE = 1e-11  # ratios that differ by less are one number, computed in two ways
STEPS_TRIED = 8  # for a sum, each half the last
_TOO_FINE = "the error allowed is too small for the size of its values"


class Word(NamedTuple):
    """offset + step × node lies within `error` of the true value. The step is any positive number,
    so scaling and shifting a value costs no logic."""

    node: Node
    step: float
    offset: float = 0.0
    error: float = 0.0

    @property
    def ends(self) -> tuple[float, float]:
        return self.offset + self.step * self.node.low, self.offset + self.step * self.node.high

    @property
    def size(self) -> float:
        return max(map(abs, self.ends))

    def nearest(self, value: float) -> int:
        return round((value - self.offset) / self.step)


def step_within(unit: float, most: float) -> float:
    """The largest power of two times `unit` that isn't above `most`."""
    if not 0 < most < math.inf:
        raise Unbuildable(_TOO_FINE)
    return unit * 2.0 ** math.floor(math.log2(most / unit) + FLOAT_NOISE)


def rounded(word: Word, spare: float) -> Word:
    """With no offset, and as few bits as add no more than `spare` to the error."""
    for places in range(word.node.bits, -net.MAX_BITS // 2, -1):
        finer, dropped = max(-places, 0), max(places, 0)
        step, lost = word.step / 2**finer, 2**dropped - 1
        offset = _snapped(word.offset / step)
        whole = round(offset + lost / 2)
        error = max(abs(whole - offset), abs(whole - offset - lost)) * step
        if error <= spare:
            node = net.shift(net.plus(net.shift(word.node, finer), whole), -dropped)
            return Word(node, step * 2**dropped, 0.0, word.error + error)
    raise Unbuildable(_TOO_FINE)


def weighted_sum(
    terms: Sequence[tuple[float, Word]], constant: float, error: float, unit: float, anchored: bool
) -> Word:
    """By shifts and adds, on a step of `unit` times a power of two. An `anchored` sum's offset is
    a whole number of steps, so that it can be dropped without error."""
    spare = error * (1 + FLOAT_NOISE) - sum(abs(weight) * word.error for weight, word in terms)
    # The step follows from the error, or else the sum is exact on a step near its terms' own.
    finest = min((abs(weight) * word.step for weight, word in terms), default=unit)
    coarsest = [step_within(unit, size) for size in (4 * spare, finest) if size > 0]
    steps = sorted({step / 2**halvings for step in coarsest for halvings in range(STEPS_TRIED)})
    sums = [_sum_on(step, terms, constant, spare, anchored) for step in steps]
    given = [word.node for _, word in terms]
    if not any(sums):
        raise Unbuildable(_TOO_FINE)
    return min(filter(None, sums), key=lambda word: luts(word.node, given) + word.node.bits)


def _sum_on(
    step: float, terms: Sequence[tuple[float, Word]], constant: float, spare: float, anchored: bool
) -> Word | None:
    """Adds a signed power of two at a time to whichever weight is farthest off."""
    if any(abs(weight) * word.size > step * 2**50 for weight, word in terms):
        return None
    missing = [_snapped(weight * word.step / step) for weight, word in terms]
    nodes = [word.node for _, word in terms]
    offset = (constant + sum(weight * word.offset for weight, word in terms)) / step
    rows: list[tuple[int, Node]] = []
    truncated = 0.0
    while truncated * step <= spare:
        misses = [abs(m) * (n.high - n.low) / 2 for m, n in zip(missing, nodes, strict=True)]
        centre = offset + sum(m * (n.high + n.low) / 2 for m, n in zip(missing, nodes, strict=True))
        snapped = round(centre) if anchored else centre
        error = (truncated + sum(misses) + abs(_snapped(centre) - snapped) * anchored) * step
        if error <= spare:
            inherited = sum(abs(weight) * word.error for weight, word in terms)
            return Word(arithmetic.total(rows), step, snapped * step, inherited + error)
        if max(misses, default=0) < 0.25:
            break
        worst = misses.index(max(misses))
        sign, places = (
            int(math.copysign(1, missing[worst])),
            math.floor(math.log2(abs(missing[worst]) * 4 / 3)),
        )
        rows.append((sign, net.shift(nodes[worst], places)))
        left = missing[worst] - sign * 2.0**places
        missing[worst] = left if abs(left) > FLOAT_NOISE * 2.0**places else 0
        lost = arithmetic.truncation(nodes[worst], places) / 2
        truncated, offset = truncated + lost, offset + sign * lost
    return None


def product(a: Word, b: Word, error: float) -> Word:
    """The smallest of: exact, or truncated with either word as the digits."""
    spare = error - _inherited(a, b)
    options = []
    for share in 0, 0.15, 0.3:  # of the spare error, for dropping bits of each operand
        allowed = spare * (share or 0.01)
        x, y = rounded(a, allowed / (b.size or 1)), rounded(b, allowed / (a.size or 1))
        inherited, step = _inherited(x, y), x.step * y.step
        if x.node.bits + y.node.bits <= net.MAX_BITS:
            same = a == b
            exact = (
                arithmetic.square(x.node)
                if same
                else arithmetic.exact_product(*sorted([x.node, y.node], key=lambda n: -n.bits))
            )
            options.append(Word(exact, step, 0.0, inherited))
        for first, second in (x, y), (y, x):
            coarsest = math.floor(math.log2(2 * (error - inherited) / step))
            for dropped in range(coarsest, max(coarsest - STEPS_TRIED, -2), -1):
                node, least, most = arithmetic.product(first.node, second.node, -dropped)
                own = step * 2.0**dropped
                word = Word(
                    node, own, -own * (least + most) / 2, inherited + own * (most - least) / 2
                )
                if word.error <= error:
                    options.append(word)
                    break
    if not options:
        raise Unbuildable(_TOO_FINE)
    return min(options, key=lambda word: luts(word.node, [a.node, b.node]) + word.node.bits)


def _inherited(a: Word, b: Word) -> float:
    return a.size * b.error + b.size * a.error + a.error * b.error


def square_root(word: Word, error: float, unit: float) -> Word:
    word = rounded(word, word.error / 8)
    least = max(word.ends[0] - word.error, 0)
    inherited = math.sqrt(least + word.error) - math.sqrt(least)
    square = step_within(word.step, (2 * max(error - inherited, 0)) ** 2)
    if not math.isclose(step_within(unit, math.sqrt(square)), math.sqrt(square)):
        square /= 2  # which may make the root's step one that its reader can use
    node = net.shift(
        net.clamp(word.node, 0, max(word.node.high, 0)), round(math.log2(word.step / square))
    )
    step = math.sqrt(square)
    return Word(arithmetic.square_root(node), step, step / 2, inherited + step / 2)


def magnitude(word: Word) -> Word:
    """Of a word with no offset."""
    node = word.node
    opposite, size = net.sub(net.constant(0), node), max(-node.low, node.high)
    return word._replace(node=net.choose(net.reaches(node, 0), node, opposite, 0, size))


def extreme(op: str, a: Word, b: Word) -> Word:
    """The `min` or `max` of words with no offsets, whose steps differ by a power of two."""
    (step, (x, y)), pick = _on_one_step([a, b]), {"min": min, "max": max}[op]
    low, high = pick(x.low, y.low), pick(x.high, y.high)
    if "constant" in (x.op, y.op):
        node = net.clamp(x if y.op == "constant" else y, low, high)
    else:
        ahead = net.reaches(net.sub(x, y) if op == "max" else net.sub(y, x), 0)
        node = net.choose(ahead, x, y, low, high)
    return Word(node, step, 0.0, max(a.error, b.error))


def first_greatest(scores: Sequence[Word]) -> Word:
    """Its place. The error is how far that score's true value can be below the greatest."""
    _, (best, *others) = _on_one_step(scores)
    place = net.constant(0)
    for later, score in enumerate(others, 1):
        holds = net.reaches(net.sub(best, score), 0)
        place = net.choose(holds, place, net.constant(later), 0, later)
        best = net.choose(holds, best, score, max(best.low, score.low), max(best.high, score.high))
    return Word(place, 1.0, 0.0, 2 * max(score.error for score in scores))


def _on_one_step(words: Sequence[Word]) -> tuple[float, list[Node]]:
    step = min(word.step for word in words)
    return step, [net.shift(word.node, round(math.log2(word.step / step))) for word in words]


def _snapped(ratio: float) -> float:
    if not abs(ratio) < 2**net.MAX_BITS:
        raise Unbuildable(_TOO_FINE)
    return round(ratio) if abs(ratio - round(ratio)) <= 1e-14 * abs(ratio) + FLOAT_NOISE else ratio
