"""The whole core: a chain of lanes behind a byte stream in each direction."""

from collections.abc import Callable

from amaranth import Module, ResetInserter
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from cocgp_hdl.config import CoreConfig
from cocgp_hdl.dispatcher import Dispatcher
from cocgp_hdl.lane import Lane
from cocgp_hdl.link.receiver import Receiver
from cocgp_hdl.link.transmitter import Transmitter

QUIET_CLOCKS = 16


class Core(wiring.Component):
    """`rx` takes the host's bytes, one in every four clocks whatever the lanes are doing. `tx`
    gives the core's bytes, and may be stalled for any time. `busy` is high while a lane runs.
    Once `idle` has been high for QUIET_CLOCKS with no byte moving, nothing happens until one does.

    `make_lane` lets a build put in copies of a lane that it has already synthesised.
    """

    rx: In(stream.Signature(8))  # type: ignore[valid-type]
    tx: Out(stream.Signature(8))  # type: ignore[valid-type]
    busy: Out(1)  # type: ignore[valid-type]
    idle: Out(1)  # type: ignore[valid-type]

    def __init__(
        self, config: CoreConfig, make_lane: Callable[[CoreConfig], wiring.Component] = Lane
    ) -> None:
        config.check()
        self.config = config
        self._make_lane = make_lane
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config = self.config
        m.submodules.receiver = receiver = Receiver(config.queue_bytes)
        dispatcher, transmitter = Dispatcher(config), Transmitter(config)
        m.submodules.dispatcher = ResetInserter(receiver.restart)(dispatcher)
        m.submodules.transmitter = ResetInserter(receiver.restart)(transmitter)

        bus = dispatcher.to_lanes
        for index in range(config.lanes):
            m.submodules[f"lane{index}"] = lane = self._make_lane(config)
            m.d.comb += lane.left.eq(bus)
            bus = lane.right

        wiring.connect(m, wiring.flipped(self.rx), receiver.rx)
        wiring.connect(m, receiver.commands, dispatcher.commands)
        wiring.connect(m, transmitter.tx, wiring.flipped(self.tx))
        m.d.comb += [
            dispatcher.from_lanes.eq(bus),
            dispatcher.room.eq(transmitter.room),
            transmitter.replying.eq(dispatcher.replying),
            transmitter.reply.eq(dispatcher.reply),
            transmitter.status.eq(receiver.status),
            transmitter.heard.eq(receiver.heard),
        ]
        m.d.sync += self.busy.eq(dispatcher.from_lanes.busy)
        m.d.sync += self.idle.eq(dispatcher.idle)
        return m
