"""The host's end of the link: two reliable byte streams over a pipe that may damage bytes."""

from collections.abc import Callable
from typing import Protocol

from cocgp.errors import DeviceError
from cocgp_hdl import frames
from cocgp_hdl.commands import IDENTITY
from cocgp_hdl.config import SIZE_RANGES
from cocgp_hdl.frames import CORE_HEADER, CRC_BYTES, HOST_HEADER, MAX_PAYLOAD, POSITIONS

PATIENCE = 0.05  # seconds of quiet before the core is asked how things stand; FTDI may hold 16 ms
SIMULATED_SLICES = 500  # of that wait, which takes a simulator many seconds
HELLOS = 12
READS_PER_HELLO = 16
SILENT_POLLS = 40
NOISE_BYTES = 16384
FRUITLESS_ROUNDS = 100
SHORTEST_FRAME = CORE_HEADER.bytes + CRC_BYTES + 1


class Pipe(Protocol):
    baud: int

    @property
    def cycles(self) -> int | None: ...

    def write(self, data: bytes) -> None: ...

    def read(self, count: int, timeout: float) -> bytes:
        """Gives `count` bytes, or those that came in time."""

    def close(self) -> None: ...


def never() -> bool:
    return False


def _ahead(position: int, of: int) -> int:
    """How far a position from a header lies past a count of bytes; negative if it lies before."""
    return (position - of + POSITIONS // 2) % POSITIONS - POSITIONS // 2


class Link:
    """Says hello, and then delivers every byte once and in order, or raises DeviceError.

    Each side keeps what it sent until the other has it. On a sign of loss the host starts a new
    round, in which both go back to the first missing byte; signs from older rounds are stale.
    """

    def __init__(self, pipe: Pipe) -> None:
        # The least that a core has. Its first reply says how much more.
        self.queue_bytes, _ = SIZE_RANGES["queue_bytes"]
        self.reply_bytes, _ = SIZE_RANGES["reply_bytes"]
        self.recoveries = 0
        self._pipe = pipe
        self._decoder = frames.Decoder(CORE_HEADER)
        self._commands = bytearray()  # from `_accepted` on
        self._replies = bytearray()  # up to `_received`
        self._sent = self._accepted = self._consumed = self._received = self._acknowledged = 0
        self._round = self._fruitless_rounds = self._silent_polls = self._noise = 0
        self._must_write = False
        self._greet()

    def send(self, commands: bytes) -> None:
        """Never waits: what the core has no room for yet goes out during `receive`."""
        self._commands += commands
        self._transmit()

    def wait_for(self, count: int, expired: Callable[[], bool]) -> bool:
        """Tells whether that many replies came before time `expired`."""
        while len(self._replies) < count and not expired():
            self._listen(count - len(self._replies), expired)
            self._transmit()
        return len(self._replies) >= count

    def receive(self, count: int) -> bytes:
        self.wait_for(count, never)
        replies = bytes(self._replies[:count])
        del self._replies[:count]
        return replies

    def stop(self) -> None:
        """Makes the core drop its work. The link is of no more use."""
        self._pipe.write(self._frame(hello=True))

    def _greet(self) -> None:
        heard = False
        for _ in range(HELLOS):
            self._pipe.write(self._frame(hello=True))
            raw, late = self._pipe.read(NOISE_BYTES, 0), False
            for _ in range(READS_PER_HELLO):
                heard |= bool(raw)
                # Frames from before the hello are an earlier host's.
                greetings = [frame for frame in self._decoder.feed(raw) if frame[0]["hello"]]
                for header, payload in greetings:
                    self._take(header, payload)
                if greetings:
                    return
                if late:
                    break
                raw, late = self._read(IDENTITY.bytes, never)
        if heard:
            raise DeviceError(
                "the device answers, but not as a cocgp core does; it may hold another design, "
                "so load ours with `cocgp build --program`"
            )
        raise DeviceError(
            "no cocgp core answers; check the port and the power, "
            "or load the core with `cocgp build --program`"
        )

    def _frame(self, payload: bytes = b"", hello: bool = False) -> bytes:
        header = HOST_HEADER.pack(
            position=0 if hello else self._sent % POSITIONS,
            received=0 if hello else self._received % POSITIONS,
            round=self._round,
            hello=hello,
        )
        return frames.encode(header + payload)

    @property
    def _unsent(self) -> int:
        return self._accepted + len(self._commands) - self._sent

    def _transmit(self) -> None:
        # A frame's checksum passes through the queue too.
        room = self.queue_bytes - CRC_BYTES - (self._sent - self._consumed)
        end = self._sent + min(room, self._unsent)
        outgoing = []
        while self._sent < end:
            start = self._sent - self._accepted
            payload = bytes(self._commands[start : start + min(MAX_PAYLOAD, end - self._sent)])
            outgoing.append(self._frame(payload))
            self._sent += len(payload)
        owed = self._received - self._acknowledged >= self.reply_bytes // 4
        if outgoing or owed or self._must_write:
            self._pipe.write(b"".join(outgoing) or self._frame())
            self._acknowledged, self._must_write = self._received, False

    def _read(self, replies: int, expired: Callable[[], bool]) -> tuple[bytes, bool]:
        """Waits for no more bytes than these replies are sure to take; tells if they were late."""
        count = max(1, replies + SHORTEST_FRAME - len(self._decoder.unfinished))
        raw, slices = b"", 1 if self._pipe.cycles is None else SIMULATED_SLICES
        for _ in range(slices):
            raw += self._pipe.read(count - len(raw), PATIENCE / slices)
            if len(raw) == count or expired():
                break
        return raw, len(raw) < count

    def _listen(self, missing: int, expired: Callable[[], bool]) -> None:
        # While commands wait for room, the next frame may bring nothing but that room.
        raw, late = self._read(0 if self._unsent else min(missing, self.reply_bytes // 4), expired)
        self._noise += len(raw)
        if late:
            self._silent_polls += 1
            self._must_write = True
        for header, replies in self._decoder.feed(raw):
            self._silent_polls = self._noise = 0
            self._take(header, replies)
        if self._silent_polls > SILENT_POLLS:
            raise DeviceError("the core stopped answering; check its cable and its power")
        if self._noise > NOISE_BYTES or self._fruitless_rounds > FRUITLESS_ROUNDS:
            raise DeviceError("the link to the core damages too many bytes; check its cable")

    def _take(self, header: dict[str, int], payload: bytes) -> None:
        accepted = _ahead(header["accepted"], self._accepted)
        if header["hello"] and self._accepted:
            raise DeviceError("the core was restarted; is another program using its port?")
        if 0 < accepted <= len(self._commands):
            del self._commands[:accepted]
            self._accepted += accepted
            self._sent = max(self._sent, self._accepted)
            self._fruitless_rounds = 0
        self._consumed += max(0, _ahead(header["consumed"], self._consumed))

        gap = _ahead(header["position"], self._received)
        if gap <= 0 and (news := payload[-gap:]):
            self._replies += news
            self._received += len(news)
            self._fruitless_rounds = 0

        if header["round"] == self._round and (gap > 0 or header["rejected"]):
            self._round = (self._round + 1) % (1 << frames.ROUND_BITS)
            self._must_write = True
            self._fruitless_rounds += 1
            self.recoveries += 1
            if header["rejected"]:
                self._sent = self._accepted
