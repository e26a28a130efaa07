"""The (1+λ) loop: breeds the next offspring while earlier ones are being evaluated."""

from amaranth import Cat, Module, ResetInserter, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from cocgp_hdl.commands import Space
from cocgp_hdl.lane.decoder import Decoder
from cocgp_hdl.lane.evaluator import Evaluator
from cocgp_hdl.lane.genome import Genome
from cocgp_hdl.lane.log import MutationLog
from cocgp_hdl.lane.mutator import Mutator
from cocgp_hdl.lane.scorer import Scorer
from cocgp_hdl.lane.selector import Selector
from cocgp_hdl.lane.sequencer import Sequencer
from cocgp_hdl.lane.shapes import Shapes
from cocgp_hdl.record import Record
from cocgp_hdl.registers import delay, register


class Island(wiring.Component):
    """Obeys `access` while it is not `busy`. A read gives one `reply` byte, with `replying` high,
    `READ_LATENCY` clocks later."""

    READ_LATENCY = Genome.LATENCY + 1

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes
        self._mutator = Mutator(shapes)
        self._log = MutationLog(shapes)
        self._genome = Genome(shapes)
        self._decoder = Decoder(shapes)
        self._sequencer = Sequencer(shapes)
        self._evaluator = Evaluator(shapes)
        self._scorer = Scorer(shapes)
        self._selector = Selector(shapes)
        self._counts = {
            name: register(shapes.summary[name].width, name)
            for name in ("generations", "evaluations", "node_evaluations")
        }
        super().__init__(
            {"access": In(shapes.access), "busy": Out(1), "replying": Out(1), "reply": Out(8)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shapes = self._shapes
        rules = self._setting(m, shapes.rules, Space.RULES)
        budget = self._setting(m, shapes.budget, Space.BUDGET)
        self._connect_breeding(m, rules)
        self._connect_evaluation(m, rules)
        self._control(m, rules, budget)
        self._answer(m)
        return m

    def _setting(self, m: Module, record: Record, space: Space) -> Value:
        """A record that the host shifts in, a byte at a time."""
        bits = register(8 * record.bytes, space.name.lower())
        with m.If(self.access.spaces[space]):
            m.d.sync += bits.eq(Cat(bits[8:], self.access.data[:8]))
        return record(bits[: record.size])

    def _connect_breeding(self, m: Module, rules: Value) -> None:
        mutator, log, genome, decoder = self._mutator, self._log, self._genome, self._decoder
        access = self.access
        # Mutations drawn ahead belong to this epoch's seed, and go when it ends.
        resting = delay(m, ~self.busy)
        m.submodules.mutator = ResetInserter(resting)(mutator)
        m.submodules.log = ResetInserter(resting)(log)
        m.submodules.genome = genome
        m.submodules.decoder = decoder
        m.d.comb += [
            mutator.access.eq(access),
            mutator.rules.eq(rules),
            mutator.enable.eq(log.room),
            log.append.eq(mutator.valid),
            log.drawn.eq(mutator.mutation),
            log.winner.eq(self._selector.best.origin),
            genome.set_both.eq(access.spaces[Space.GENES] | log.committing),
            genome.set_child.eq(log.breeding),
            genome.restore.eq(log.undoing),
            genome.new_child.eq(log.breed),
            decoder.output.eq(genome.child_output),
            decoder.genes.eq(genome.child_node),
        ]
        with m.If(self.busy):
            m.d.comb += [genome.place.eq(log.mutation.place), genome.value.eq(log.mutation.value)]
            with m.If(decoder.walking):
                m.d.comb += genome.place.node.eq(decoder.node)
        with m.Else():
            m.d.comb += [genome.place.eq(access.address), genome.value.eq(access.data)]

    def _connect_evaluation(self, m: Module, rules: Value) -> None:
        m.submodules.sequencer = sequencer = self._sequencer
        m.submodules.evaluator = evaluator = self._evaluator
        m.submodules.scorer = scorer = self._scorer
        m.submodules.selector = selector = self._selector
        last_row = register(len(sequencer.last_row))
        with m.If(self.access.spaces[Space.SUBSET]):
            m.d.sync += last_row.eq(self.access.address)
        m.d.comb += [
            sequencer.append.eq(self._decoder.emit),
            sequencer.instruction.eq(self._decoder.instruction),
            sequencer.last_row.eq(last_row),
            evaluator.access.eq(self.access),
            evaluator.valid.eq(sequencer.valid),
            evaluator.issue.eq(sequencer.issue),
            scorer.rules.eq(rules),
            scorer.marks.eq(evaluator.marks),
            scorer.output.eq(evaluator.output),
            scorer.target.eq(evaluator.target),
            selector.done.eq(scorer.done),
            selector.score.eq(scorer.score),
            selector.ticket.changed.eq(sequencer.submit),
            selector.ticket.origin.eq(self._log.origin),
            selector.ticket.active.eq(self._decoder.active),
        ]

    def _control(self, m: Module, rules: Value, budget: Value) -> None:
        log, genome, decoder = self._log, self._genome, self._decoder
        sequencer, selector = self._sequencer, self._selector
        generations, evaluations, node_evaluations = self._counts.values()
        rescoring = Signal()  # the parent stands in as the only offspring of generation 0
        unborn = register(len(rules.offspring))
        all_born = delay(m, unborn == 0)
        mutated = delay(m, log.played & log.breeding, Genome.LATENCY, reset=True)
        too_large = delay(m, decoder.size > rules.max_active) & ~rescoring
        out_of_generations = delay(m, generations == budget.generations)
        out_of_work = delay(m, node_evaluations >= budget.work)
        at_goal = delay(m, selector.best_score <= rules.goal) & rules.has_goal

        # Registered strobes keep the state machine's fan-out off the critical path.
        strobes = [selector.new_epoch, selector.enter, sequencer.submit, sequencer.discard]
        strobes += [decoder.start, log.undo, log.breed, log.commit, log.forget]
        m.d.sync += [strobe.eq(0) for strobe in strobes]

        with m.FSM():
            with m.State("Rest"):
                m.d.sync += [rescoring.eq(1), unborn.eq(0)]
                with m.If(self.access.spaces[Space.START]):
                    m.d.sync += [self.busy.eq(1), selector.new_epoch.eq(1)]
                    m.next = "Inspect"
            with m.State("Breed"):
                with m.If(rescoring):
                    m.next = "Settle"
                with m.Elif(all_born):
                    m.d.sync += log.undo.eq(1)
                    m.next = "Tidy"
                with m.Elif(log.ready):
                    m.d.sync += [log.breed.eq(1), unborn.eq(unborn - 1)]
                    m.next = "Mutate"
            with m.State("Mutate"), m.If(mutated):
                m.next = "Inspect"
            with m.State("Inspect"), m.If(selector.room):
                with m.If(genome.changed | rescoring):
                    m.d.sync += decoder.start.eq(1)
                    m.next = "Decode"
                with m.Else():
                    m.d.sync += selector.enter.eq(1)
                    m.next = "Breed"
            with m.State("Decode"), m.If(decoder.done):
                m.next = "Breed"
                with m.If(too_large):
                    m.d.sync += sequencer.discard.eq(1)
                with m.Elif(sequencer.overflowed):  # try again until earlier programs have left
                    m.d.sync += sequencer.discard.eq(1)
                    m.next = "Inspect"
                with m.Else():
                    m.d.sync += [sequencer.submit.eq(1), selector.enter.eq(1)]
            with m.State("Tidy"), m.If(log.played):
                m.next = "Settle"
            with m.State("Settle"), m.If(selector.idle):
                m.d.sync += [unborn.eq(rules.offspring), generations.eq(generations + ~rescoring)]
                with m.If(selector.found & ~rescoring):
                    m.d.sync += log.commit.eq(1)
                    m.next = "Commit"
                with m.Else():
                    m.next = "Keep"
            with m.State("Commit"), m.If(log.played):
                m.next = "Review"
            with m.State("Keep"):
                m.next = "Review"
            with m.State("Review"):
                m.d.sync += [rescoring.eq(0), log.forget.eq(1)]
                m.next = "Breed"
                with m.If(out_of_generations | ~rescoring & (out_of_work | at_goal)):
                    m.d.sync += self.busy.eq(0)
                    m.next = "Rest"

        m.d.comb += selector.new_generation.eq(log.forget)
        with m.If(log.forget & selector.found & selector.best.changed):
            m.d.sync += genome.parent_active.eq(selector.best.active)
        with m.If(sequencer.submit):
            m.d.sync += evaluations.eq(evaluations + 1)
        with m.If(sequencer.useful):
            m.d.sync += node_evaluations.eq(node_evaluations + 1)
        with m.If(selector.new_epoch):
            m.d.sync += [count.eq(0) for count in self._counts.values()]

    def _answer(self, m: Module) -> None:
        spaces, record = self.access.spaces, self._shapes.summary
        summary = Signal(record)
        m.d.comb += summary.score.eq(self._selector.best_score)
        m.d.comb += [summary[name].eq(count) for name, count in self._counts.items()]
        index = delay(m, self.access.address[: (record.bytes - 1).bit_length()], Genome.LATENCY - 1)
        summary_byte = delay(m, summary.as_value().word_select(index, 8))
        with m.If(delay(m, spaces[Space.READ_GENES], Genome.LATENCY)):
            m.d.sync += self.reply.eq(self._genome.parent_gene)
        with m.Else():
            m.d.sync += self.reply.eq(summary_byte)
        reading = spaces[Space.READ_GENES] | spaces[Space.READ_SUMMARY]
        m.d.comb += self.replying.eq(delay(m, reading, self.READ_LATENCY, reset=True))
