"""The frames that carry the command stream to the core and the reply stream back.

A frame is a header, a piece of its stream and a CRC-32, delimited and escaped as in SLIP
(RFC 1055). Positions count a stream's bytes since the hello, modulo `POSITIONS`.
"""

import zlib

from amaranth.lib.crc.catalog import CRC32_ISO_HDLC

from cocgp_hdl.record import Record

END = 0xC0
ESCAPE = 0xDB
ESCAPED = {ESCAPE: 0xDD, END: 0xDC}

CRC = CRC32_ISO_HDLC(data_width=8)  # the one that zlib computes
CRC_BYTES = 4
MAX_PAYLOAD = 256
POSITION_BITS = 16
POSITIONS = 1 << POSITION_BITS
ROUND_BITS = 7

HOST_HEADER = Record(
    position=POSITION_BITS,  # of the payload, in the command stream
    received=POSITION_BITS,  # reply bytes that the core may now forget
    round=ROUND_BITS,  # a new value makes the core send again from `received`
    hello=1,  # stops the lanes and starts both streams afresh
)

CORE_HEADER = Record(
    position=POSITION_BITS,  # of the payload, in the reply stream
    accepted=POSITION_BITS,  # command bytes that reached the queue
    consumed=POSITION_BITS,  # command bytes that have left it
    round=ROUND_BITS,  # of the last sound frame from the host
    hello=1,  # that frame was a hello
    rejected=1,  # that frame was out of order, or did not fit in the queue
)

_END = bytes([END])
_ESCAPES = [(bytes([plain]), bytes([ESCAPE, code])) for plain, code in ESCAPED.items()]
_LONGEST = 2 * (CORE_HEADER.bytes + MAX_PAYLOAD + CRC_BYTES)


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(CRC_BYTES, "little")


def encode(body: bytes) -> bytes:
    """The frame that carries a header and its payload."""
    frame = body + _checksum(body)
    for plain, escaped in _ESCAPES:
        frame = frame.replace(plain, escaped)
    return _END + frame + _END


class Decoder:
    """Picks the sound frames out of any stream of bytes."""

    def __init__(self, header: Record) -> None:
        self._header = header
        self.unfinished = b""

    def feed(self, raw: bytes) -> list[tuple[dict[str, int], bytes]]:
        """The header and payload of each frame that these bytes complete."""
        *frames, rest = (self.unfinished + raw).split(_END)
        self.unfinished = rest[-_LONGEST:]
        sound = []
        for frame in frames:
            for plain, escaped in reversed(_ESCAPES):
                frame = frame.replace(escaped, plain)
            body, checksum = frame[:-CRC_BYTES], frame[-CRC_BYTES:]
            if len(body) >= self._header.bytes and checksum == _checksum(body):
                sound.append((self._header.unpack(body), body[self._header.bytes :]))
        return sound
