"""Bit layouts that the gateware decodes and the host packs."""

from amaranth.lib import data


def whole_bytes(bits: int) -> int:
    return (bits + 7) // 8


class Record(data.StructLayout):
    """Unsigned fields of given widths, lowest bit first, padded to whole bytes.

    `pack` and `unpack` use plain integers, which is many times faster than Amaranth's constants.
    """

    def __init__(self, **widths: int) -> None:
        super().__init__(widths)
        self.spans = [(name, field.offset, field.width) for name, field in self]
        self.bytes = whole_bytes(self.size)

    def pack(self, **values: int) -> bytes:
        bits = 0
        for name, offset, width in self.spans:
            value = int(values[name])
            if value >> width:
                raise OverflowError(f"{name} = {value} does not fit in {width} bits")
            bits |= value << offset
        return bits.to_bytes(self.bytes, "little")

    def unpack(self, raw: bytes) -> dict[str, int]:
        bits = int.from_bytes(raw[: self.bytes], "little")
        return {name: bits >> offset & (1 << width) - 1 for name, offset, width in self.spans}
