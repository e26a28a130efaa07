"""One island: its stages wired together, and what the host sets and reads."""

from amaranth import Cat, Module, ResetInserter, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from cocgp_hdl.commands import Space
from cocgp_hdl.lane.datapath.evaluator import Evaluator
from cocgp_hdl.lane.datapath.sequencer import Sequencer
from cocgp_hdl.lane.datapath.trail import Trail
from cocgp_hdl.lane.engine.breeder import Breeder
from cocgp_hdl.lane.engine.mutator import Mutator
from cocgp_hdl.lane.engine.renamer import Renamer
from cocgp_hdl.lane.engine.selector import Selector
from cocgp_hdl.lane.scorers.correlation import Correlation
from cocgp_hdl.lane.scorers.errors import Errors
from cocgp_hdl.lane.scorers.tally import LEAD, TERM_LATENCY, Tally
from cocgp_hdl.lane.shapes import CACHED_TILES, TILE, Shapes
from cocgp_hdl.opcodes import Loss
from cocgp_hdl.record import Record
from cocgp_hdl.registers import BlockRam, delay, held, register


class Island(wiring.Component):
    """Obeys `access` while it is not `busy`. A read gives one `reply` byte, with `replying` high,
    `READ_LATENCY` clocks later."""

    READ_LATENCY = BlockRam.LATENCY + 2

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        self._mutator = Mutator(shapes)
        self._breeder = Breeder(shapes)
        self._renamer = Renamer(shapes)
        self._sequencer = Sequencer(shapes)
        self._evaluator = Evaluator(shapes)
        self._tally = Tally(shapes)
        self._selector = Selector(shapes)
        super().__init__(
            {"access": In(shapes.access), "busy": Out(1), "replying": Out(1), "reply": Out(8)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shapes, access = self._shapes, self.access
        m.submodules.selector = selector = self._selector
        rules = self._setting(m, shapes.rules, Space.RULES)
        last_row = held(
            m, access.address[: len(self._sequencer.last_row)], access.spaces[Space.SUBSET]
        )
        correlates = delay(m, rules.loss == Loss.PROJECTED)
        cached = delay(m, ~correlates & (last_row < CACHED_TILES * TILE))

        stages = Module()  # all that a halt resets
        m.submodules.stages = ResetInserter(selector.halted)(stages)
        self._connect_engine(stages, rules, cached)
        self._connect_datapath(stages, rules, correlates)
        m.d.comb += [
            selector.access.eq(access),
            selector.rules.eq(rules),
            selector.budget.eq(self._setting(m, shapes.budget, Space.BUDGET)),
            self._sequencer.last_row.eq(last_row),
            self._sequencer.filling.eq(delay(m, selector.rescoring & cached)),
            self.busy.eq(selector.busy),
        ]
        self._answer(m)
        return m

    def _setting(self, m: Module, record: Record, space: Space) -> Value:
        """A record that the host shifts in, a byte at a time."""
        bits = register(8 * record.bytes, space.name.lower())
        with m.If(self.access.spaces[space]):
            m.d.sync += bits.eq(Cat(bits[8:], self.access.data[:8]))
        return record(bits[: record.size])

    def _connect_engine(self, m: Module, rules: Value, cached: Value) -> None:
        m.submodules.mutator = mutator = self._mutator
        m.submodules.breeder = breeder = self._breeder
        m.submodules.renamer = renamer = self._renamer
        selector = self._selector
        wiring.connect(m, mutator.mutations, breeder.mutations)
        _join(m, selector, mutator, "access rules rewind")
        _join(m, selector, breeder, "access rules halted parent best oldest")
        _join(m, selector, renamer, "rescoring oldest retires")
        _join(m, breeder, renamer, "lists number position active_node issues ticket")
        _join(m, breeder, selector, "issues ticket")
        m.d.comb += [
            mutator.generation.eq(selector.summary.generations),
            breeder.parent_runs.eq(selector.opening | cached),
            renamer.cached.eq(cached),
        ]

    def _connect_datapath(self, m: Module, rules: Value, correlates: Value) -> None:
        m.submodules.sequencer = sequencer = self._sequencer
        m.submodules.evaluator = evaluator = self._evaluator
        m.submodules.errors = errors = Errors(self._shapes)
        m.submodules.correlation = correlation = Correlation(self._shapes)
        m.submodules.tally = tally = self._tally
        _join(m, self._renamer, sequencer, "writes tail instruction submits job")
        _join(m, sequencer, evaluator, "correlates issue")
        _join(m, evaluator, errors, "output target")
        _join(m, evaluator, correlation, "output product")
        _join(m, tally, sequencer, "returns survivor")
        _join(m, tally, self._selector, "finished score")
        _join(m, self._selector, tally, "oldest retires")
        trail = Trail(m, sequencer.issue)
        finished = trail.at(evaluator.result_stage)
        m.d.comb += [
            sequencer.correlates.eq(correlates),
            evaluator.access.eq(self.access),
            Cat(evaluator.sums).eq(Cat(correlation.sums)),
            errors.rules.eq(rules),
            errors.counted.eq(finished.counted),
            correlation.issued.eq(sequencer.issue),
            correlation.multiplied.eq(trail.at(evaluator.product_stage)),
            correlation.finished.eq(finished),
            tally.issue.eq(trail.at(evaluator.result_stage + TERM_LATENCY + 1 - LEAD)),
            tally.term.eq(errors.term | correlation.term),
            tally.bound.eq(self._selector.summary.score),
        ]

    def _answer(self, m: Module) -> None:
        shapes, spaces, address = self._shapes, self.access.spaces, self.access.address
        index = delay(m, address[: (shapes.summary.bytes - 1).bit_length()], self.READ_LATENCY - 2)
        summary_byte = delay(m, self._selector.summary.as_value().word_select(index, 8))
        byte_bits = exact_log2(shapes.node_bytes)
        m.d.comb += self._breeder.stored_node.eq(address[byte_bits:])
        node_byte = self._breeder.stored.as_value().word_select(delay(m, index[:byte_bits]), 8)
        with m.If(delay(m, spaces[Space.READ_GENES], self.READ_LATENCY - 1)):
            m.d.sync += self.reply.eq(node_byte)
        with m.Else():
            m.d.sync += self.reply.eq(summary_byte)
        reading = spaces[Space.READ_GENES] | spaces[Space.READ_SUMMARY]
        m.d.comb += self.replying.eq(delay(m, reading, self.READ_LATENCY, reset=True))


def _join(m: Module, source: wiring.Component, sink: wiring.Component, ports: str) -> None:
    """Drives these ports of one stage from those of the same names on another."""
    m.d.comb += [getattr(sink, name).eq(getattr(source, name)) for name in ports.split()]
