import pytest

from cocgp_hdl.errors import ConfigError
from cocgp_hdl.number import Format


def test_words_are_the_nearest_and_saturate():
    format = Format.parse(" q8.8")
    words = format.encode([1.5, -0.003, 0.001, 128, -1e30])
    assert words.tolist() == [384, -1, 0, 32767, -32768]
    assert format.decode(words).tolist() == [1.5, -1 / 256, 0, 128 - 1 / 256, -128]


@pytest.mark.parametrize("text", ["16.16", "Q16", "Q3.8", "Q8.3", "Q25.4", "Q4.25", "Q20.20", ""])
def test_other_formats_are_refused(text):
    with pytest.raises(ConfigError, match="format"):
        Format.parse(text)
