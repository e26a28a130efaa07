"""Neither side's decoder can be wedged, or fooled by damage."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cocgp_hdl import frames
from cocgp_hdl.commands import IDENTITY, pack_identity
from cocgp_hdl.config import CoreConfig
from cocgp_hdl.frames import CORE_HEADER, END, ESCAPE, ESCAPED, HOST_HEADER, MAX_PAYLOAD
from cocgp_hdl.record import Record
from cocgp_sim import SimulatedCore

seeded = settings(derandomize=True, deadline=None, database=None)

awkward_bytes = st.sampled_from([END, ESCAPE, *ESCAPED.values(), 0, 255]) | st.integers(0, 255)
noise = st.lists(awkward_bytes, max_size=MAX_PAYLOAD).map(bytes)
floods = st.builds(lambda byte: bytes([byte]) * 20_000, awkward_bytes)


def headers(record):
    return st.fixed_dictionaries(
        {name: st.integers(0, 2**width - 1) for name, _, width in record.spans}
    )


def host_frame(payload=b"", **fields):
    header = dict.fromkeys(HOST_HEADER.members, 0) | fields
    return frames.encode(HOST_HEADER.pack(**header) + payload)


def test_a_frame_is_slip_around_the_published_crc():
    assert frames.encode(b"123456789") == b"\xc0123456789\x26\x39\xf4\xcb\xc0"
    assert frames.encode(b"\xc0\xdb").startswith(b"\xc0\xdb\xdc\xdb\xdd")


@seeded
@given(headers(CORE_HEADER))
def test_the_host_packs_as_amaranth_lays_out(fields):
    packed = CORE_HEADER.pack(**fields)
    assert int.from_bytes(packed, "little") == CORE_HEADER.const(fields).as_bits()
    assert CORE_HEADER.unpack(packed) == fields


@pytest.mark.parametrize("value", [-1, 8])
def test_a_field_never_spills_into_its_neighbour(value):
    with pytest.raises(OverflowError):
        Record(low=3, high=5).pack(low=value, high=0)


@seeded
@given(noise | floods, headers(CORE_HEADER), noise, st.integers(1, 600))
def test_the_host_finds_a_frame_after_any_bytes_in_any_pieces(before, header, payload, piece):
    raw = before + frames.encode(CORE_HEADER.pack(**header) + payload)
    decoder, found = frames.Decoder(CORE_HEADER), []
    for start in range(0, len(raw), piece):
        found += decoder.feed(raw[start : start + piece])
        assert len(decoder.unfinished) < 1024
    assert found == [(header, payload)]


@seeded
@given(headers(CORE_HEADER), noise, st.data())
def test_the_host_never_takes_a_damaged_frame_for_another(header, payload, data):
    raw = bytearray(frames.encode(CORE_HEADER.pack(**header) + payload))
    at = data.draw(st.integers(0, len(raw) - 1))
    raw[at : at + 1] = data.draw(st.lists(awkward_bytes, max_size=2))
    assert frames.Decoder(CORE_HEADER).feed(bytes(raw)) in ([], [(header, payload)])


@pytest.fixture(scope="module")
def core():
    pipe = SimulatedCore(CoreConfig(), clocks_per_byte=4)
    yield pipe
    pipe.close()


def exchange(core, raw):
    """The core's last frame once it has had time to take these bytes."""
    core.write(raw)
    heard = core.read(1 << 20, (4 * len(raw) + 1000) / core.clock_hz)
    return frames.Decoder(CORE_HEADER).feed(heard)[-1]


sound_nonsense = st.builds(
    lambda header, payload: host_frame(payload, **header), headers(HOST_HEADER), noise
)
random_commands = noise.map(lambda commands: host_frame(hello=1) + host_frame(commands))


@settings(seeded, max_examples=60)
@given(st.lists(noise | floods | sound_nonsense | random_commands, max_size=4))
def test_the_core_answers_a_hello_after_any_bytes(core, pieces):
    header, payload = exchange(core, b"".join(pieces) + host_frame(hello=1))
    assert header == dict.fromkeys(header, 0) | {"hello": 1, "round": header["round"]}
    assert payload == pack_identity(CoreConfig())


@settings(seeded, max_examples=60)
@given(noise.filter(len), st.data())
def test_the_core_queues_a_sound_frame_and_no_damaged_one(core, payload, data):
    exchange(core, host_frame(hello=1))
    sound = host_frame(payload, received=IDENTITY.bytes)
    damaged = bytearray(sound)
    # Most of the bits that follow an escape carry nothing, so flipping one does no damage.
    at = data.draw(st.sampled_from([i + 1 for i, byte in enumerate(sound[:-2]) if byte != ESCAPE]))
    damaged[at] ^= 1 << data.draw(st.integers(0, 7))
    header, _ = exchange(core, bytes(damaged) + host_frame(received=IDENTITY.bytes))
    assert (header["accepted"], header["rejected"]) == (0, 0)
    header, _ = exchange(core, sound + sound)
    assert (header["accepted"], header["rejected"]) == (len(payload), 1)
