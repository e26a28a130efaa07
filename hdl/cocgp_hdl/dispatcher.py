"""Carries out the command stream, in order, on the chain of lanes."""

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from cocgp_hdl.commands import IDENTITY, Space, pack_identity
from cocgp_hdl.config import CoreConfig
from cocgp_hdl.lane.island import Island
from cocgp_hdl.lane.shapes import Shapes
from cocgp_hdl.record import whole_bytes
from cocgp_hdl.registers import delay, register


class Dispatcher(wiring.Component):
    """Drives the first lane through `to_lanes`, and hears the last through `from_lanes`.

    Out of reset it stops the lanes and replies with the core's identity. Each command waits until
    every lane is at rest, so what an epoch sees doesn't depend on when anything arrived. It is
    `idle` while it waits for commands, or for `room` for replies.
    """

    def __init__(self, config: CoreConfig) -> None:
        self._shapes = Shapes(config)
        super().__init__(
            {
                "commands": In(stream.Signature(8)),
                "to_lanes": Out(self._shapes.bus),
                "from_lanes": In(self._shapes.bus),
                "room": In(1),
                "replying": Out(1),
                "reply": Out(8),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shapes, config, commands = self._shapes, self._shapes.config, self.commands
        record = shapes.command
        command_bits = register(8 * record.bytes)
        command = record(command_bits[: record.size])
        item = register(8 * whole_bytes(shapes.data_bits))
        count = Signal(range(max(record.bytes, IDENTITY.bytes)))
        identity = Const(int.from_bytes(pack_identity(config), "little"), 8 * IDENTITY.bytes)

        # Long enough for the last item to pass every lane, and for its effect to come back.
        round_trip = config.lanes + Island.READ_LATENCY + 4
        timer = Signal(range(round_trip + 1))
        settled = timer == round_trip
        m.d.sync += timer.eq(0)

        sending = Signal()
        bus = register(shapes.bus)
        m.d.sync += [
            bus.space.eq(Space.NONE),
            bus.address.eq(command.address),
            bus.data.eq(item),
            bus.lanes.eq(command.lanes),
        ]
        with m.If(sending):
            m.d.sync += bus.space.eq(command.space)
        m.d.comb += self.to_lanes.eq(bus)
        m.d.sync += [
            self.replying.eq(self.from_lanes.replying),
            self.reply.eq(self.from_lanes.reply),
        ]
        is_last = delay(m, command.last == 0)

        with m.FSM() as fsm:
            with m.State("Abort"):
                m.d.sync += [timer.eq(timer + 1), self.replying.eq(0)]
                with m.If(settled):
                    m.next = "Introduce"
            with m.State("Introduce"):
                m.d.sync += [self.replying.eq(1), self.reply.eq(identity.word_select(count, 8))]
                m.d.sync += count.eq(count + 1)
                with m.If(count == IDENTITY.bytes - 1):
                    m.next = "Settle"
            with m.State("Settle"):
                m.d.sync += [timer.eq(timer + ~settled), count.eq(0)]
                with m.If(settled & ~self.from_lanes.busy):
                    m.next = "Command"
            with m.State("Command"):
                m.d.comb += commands.ready.eq(1)
                with m.If(commands.valid):
                    m.d.sync += command_bits.eq(Cat(command_bits[8:], commands.payload))
                    m.d.sync += count.eq(count + 1)
                    with m.If(count == record.bytes - 1):
                        m.next = "Prepare"
            with m.State("Prepare"):
                m.d.sync += count.eq(0)
                with m.If(command.item_bytes != 0):
                    m.next = "Item"
                with m.Elif(self.room):
                    m.next = "Send"
                with m.Else():
                    m.d.sync += timer.eq(timer + ~settled)
                    m.d.comb += self.idle.eq(settled)
            with m.State("Item"):
                m.d.comb += commands.ready.eq(1)
                with m.If(commands.valid):
                    sign = commands.payload[-1].replicate(8)  # small words take fewer bytes
                    for index in range(len(item) // 8):
                        with m.If(count[:3] <= index):
                            byte = Mux(count[:3] == index, commands.payload, sign)
                            m.d.sync += item.word_select(index, 8).eq(byte)
                    m.d.sync += count.eq(count + 1)
                    with m.If(count + 1 == command.item_bytes):
                        m.next = "Send"
            with m.State("Send"):
                m.d.comb += sending.eq(1)
                m.d.sync += [
                    command.address.eq(command.address + 1),
                    command.last.eq(command.last - 1),
                ]
                m.next = "Prepare"
                with m.If(is_last):
                    m.next = "Settle"
        with m.If(commands.ready):
            m.d.comb += self.idle.eq(~commands.valid)
        m.d.sync += bus.abort.eq(fsm.ongoing("Abort"))
        return m
