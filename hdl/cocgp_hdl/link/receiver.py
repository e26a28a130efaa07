"""Checks the host's frames, and queues their payloads as the command stream."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from cocgp_hdl.frames import CRC, CRC_BYTES, END, ESCAPE, ESCAPED, HOST_HEADER, POSITION_BITS
from cocgp_hdl.record import Record
from cocgp_hdl.registers import BlockRam, delay, register

PACE = 4  # clocks for each byte received; a UART takes a hundred or more

# What the receiver knows and the transmitter needs.
STATUS = Record(
    accepted=POSITION_BITS,
    consumed=POSITION_BITS,
    received=POSITION_BITS,
    round=HOST_HEADER["round"].width,
    hello=1,
    rejected=1,
)


class Receiver(wiring.Component):
    """Takes the line's bytes on `rx`, whatever they are, and gives `commands`.

    `heard` pulses when a sound frame has updated `status`. `restart` is high until the first hello,
    and pulses at each later one.
    """

    def __init__(self, queue_bytes: int) -> None:
        self._queue_bytes = queue_bytes
        super().__init__(
            {
                "rx": In(stream.Signature(8)),
                "commands": Out(stream.Signature(8)),
                "status": Out(STATUS),
                "heard": Out(1),
                "restart": Out(1, init=1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        status = self.status
        byte, arrived, ended = self._unescape(m)
        m.submodules.crc = crc = CRC.create()
        m.d.comb += [crc.data.eq(byte), crc.valid.eq(arrived), crc.start.eq(ended)]

        # A payload goes straight into the queue, but counts only once its frame proves sound.
        queue = BlockRam(m, "queue", 8, self._queue_bytes)
        header_bits = register(8 * HOST_HEADER.bytes)
        header = HOST_HEADER(header_bits[: HOST_HEADER.size])
        length = Signal(HOST_HEADER.bytes + CRC_BYTES)  # in unary, and saturating
        in_payload = length[HOST_HEADER.bytes - 1]
        tail = Signal(POSITION_BITS)
        full = delay(m, (tail - status.consumed)[:POSITION_BITS] >= self._queue_bytes)
        overflowed = Signal()
        queue.write(tail, byte, arrived & in_payload & ~full)
        with m.If(arrived):
            m.d.sync += length.eq(Cat(1, length))
            with m.If(~in_payload):
                m.d.sync += [header_bits.eq(Cat(header_bits[8:], byte))]
                m.d.sync += [tail.eq(status.accepted), overflowed.eq(0)]
            with m.Elif(full):
                m.d.sync += overflowed.eq(1)
            with m.Else():
                m.d.sync += tail.eq(tail + 1)
        with m.If(ended):
            m.d.sync += length.eq(0)

        self._drain(m, queue)

        connected = Signal()
        sound = delay(m, ended & length[-1] & crc.match_detected, reset=True)
        in_order = delay(m, (header.position == status.accepted) & ~overflowed)
        m.d.sync += [self.heard.eq(sound), self.restart.eq(~connected)]
        with m.If(sound):
            m.d.sync += [
                status.received.eq(header.received),
                status.round.eq(header.round),
                status.hello.eq(header.hello),
                status.rejected.eq(~in_order & ~header.hello),
            ]
            with m.If(header.hello):
                m.d.sync += [connected.eq(1), self.restart.eq(1), status.accepted.eq(0)]
            with m.Elif(in_order):
                m.d.sync += status.accepted.eq(tail - CRC_BYTES)
        return m

    def _unescape(self, m: Module) -> tuple[Signal, Signal, Signal]:
        """A byte of a frame, a pulse when it has arrived, and a pulse at the frame's end."""
        rx = self.rx
        taken = rx.valid & rx.ready
        pause = Signal(PACE - 1)
        m.d.sync += pause.eq(Cat(taken, pause))
        m.d.comb += rx.ready.eq(pause == 0)
        raw, fresh = delay(m, rx.payload), pause[0]

        escaping = Signal()
        with m.If(fresh):
            m.d.sync += escaping.eq(raw == ESCAPE)
        byte = delay(m, Mux(escaping, Mux(raw == ESCAPED[END], END, ESCAPE), raw))
        arrived = delay(m, fresh & ~raw.matches(END, ESCAPE), reset=True)
        return byte, arrived, delay(m, fresh & (raw == END), reset=True)

    def _drain(self, m: Module, queue: BlockRam) -> None:
        commands, status = self.commands, self.status
        taken = commands.valid & commands.ready
        m.d.comb += commands.payload.eq(queue.read(status.consumed))
        waiting = Signal(BlockRam.LATENCY)
        m.d.sync += waiting.eq(Cat(status.consumed != status.accepted, waiting))
        m.d.comb += commands.valid.eq(waiting[-1])
        with m.If(taken):
            m.d.sync += [status.consumed.eq(status.consumed + 1), waiting.eq(0)]
        with m.If(self.restart):
            m.d.sync += [status.consumed.eq(0), waiting.eq(0)]
