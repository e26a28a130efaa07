"""Sends the reply stream in frames, and keeps it until the host has acknowledged it."""

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from cocgp_hdl.config import CoreConfig
from cocgp_hdl.frames import (
    CORE_HEADER,
    CRC,
    CRC_BYTES,
    END,
    ESCAPE,
    ESCAPED,
    MAX_PAYLOAD,
    POSITION_BITS,
)
from cocgp_hdl.link.receiver import STATUS
from cocgp_hdl.registers import BlockRam, delay, register

MARGIN = 128  # replies that may still be on their way along the lanes when `room` falls


class Transmitter(wiring.Component):
    """`replying` adds `reply` to the stream; ask the lanes for more only while there is `room`.

    A frame goes out on `tx` when there are replies to send, when the host has been `heard`, and
    each time that another quarter of the command queue has been consumed.
    """

    def __init__(self, config: CoreConfig) -> None:
        self._config = config
        super().__init__(
            {
                "replying": In(1),
                "reply": In(8),
                "room": Out(1),
                "status": In(STATUS),
                "heard": In(1),
                "tx": Out(stream.Signature(8)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, status = self._config, self.status
        replies = BlockRam(m, "replies", 8, config.reply_bytes)
        produced, sent = Signal(POSITION_BITS), Signal(POSITION_BITS)
        replies.write(produced, self.reply, self.replying)
        with m.If(self.replying):
            m.d.sync += produced.eq(produced + 1)
        kept = delay(m, (produced - status.received)[:POSITION_BITS])
        m.d.sync += self.room.eq(kept < config.reply_bytes - MARGIN)
        next_reply = replies.read(sent)
        unsent = delay(m, sent != produced, BlockRam.LATENCY, reset=True)

        byte = register(8)
        emit, delimit, checked = Signal(), Signal(), Signal()
        m.d.sync += [emit.eq(0), delimit.eq(0)]
        free = self._escape(m, byte, emit, delimit)
        m.submodules.crc = crc = CRC.create()
        m.d.comb += [crc.data.eq(byte), crc.valid.eq(emit & checked), crc.start.eq(delimit)]

        header = Signal(CORE_HEADER)
        m.d.comb += header.position.eq(sent)
        for name in ("accepted", "consumed", "round", "hello", "rejected"):
            m.d.comb += header[name].eq(status[name])
        pending = register(8 * CORE_HEADER.bytes)  # the header, and later the checksum
        count = register(range(MAX_PAYLOAD + 1))
        round_ = Signal.like(status.round)
        due = Signal()

        def send_pending(length: int, then: str) -> None:
            m.d.sync += [byte.eq(pending), emit.eq(1), pending.eq(pending[8:])]
            m.d.sync += count.eq(count + 1)
            with m.If(count == length - 1):
                m.d.sync += count.eq(0)
                m.next = then

        with m.FSM():
            with m.State("Idle"), m.If(free & (due | unsent)):
                m.d.sync += [delimit.eq(1), count.eq(0), checked.eq(1)]
                m.next = "Open"
            with m.State("Open"):
                m.d.sync += [pending.eq(header), due.eq(0), round_.eq(status.round)]
                with m.If(round_ != status.round):
                    m.d.sync += sent.eq(status.received)
                with m.Else():
                    m.next = "Header"
            with m.State("Header"), m.If(free):
                send_pending(CORE_HEADER.bytes, "Payload")
            with m.State("Payload"), m.If(free):
                with m.If(unsent & (count != MAX_PAYLOAD)):
                    m.d.sync += [byte.eq(next_reply), emit.eq(1)]
                    m.d.sync += [sent.eq(sent + 1), count.eq(count + 1)]
                with m.Else():
                    m.d.sync += [pending.eq(crc.crc), count.eq(0), checked.eq(0)]
                    m.next = "Checksum"
            with m.State("Checksum"), m.If(free):
                send_pending(CRC_BYTES, "Close")
            with m.State("Close"), m.If(free):
                m.d.sync += delimit.eq(1)
                m.next = "Idle"

        quarter = status.consumed[exact_log2(config.queue_bytes) - 2]
        with m.If(self.heard | (quarter != delay(m, quarter))):
            m.d.sync += due.eq(1)
        return m

    def _escape(self, m: Module, byte: Signal, emit: Signal, delimit: Signal) -> Signal:
        """Sends `byte` at a pulse on `emit`, or END at one on `delimit`; tells when it is free.

        That takes long enough for the next reply to be read, and for the CRC to take this one in.
        """
        tx = self.tx
        second = register(8)
        has_second = Signal()
        with m.If(tx.ready):
            m.d.sync += [tx.valid.eq(has_second), tx.payload.eq(second), has_second.eq(0)]
        with m.If(emit):
            m.d.sync += [tx.valid.eq(1), tx.payload.eq(byte)]
            for plain, code in ESCAPED.items():
                with m.If(byte == plain):
                    m.d.sync += [tx.payload.eq(ESCAPE), second.eq(code), has_second.eq(1)]
        with m.If(delimit):
            m.d.sync += [tx.valid.eq(1), tx.payload.eq(END)]
        free = Signal()
        m.d.comb += free.eq(Cat(tx.valid, emit, delimit) == 0)
        return free
