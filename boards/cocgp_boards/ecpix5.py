"""LambdaConcept's ECPIX-5: speed grade 8, with an FT2232H, or from revision 3 an FT4232H."""

from cocgp_boards.board import Board, Bridge
from cocgp_hdl.config import CoreConfig

ECPIX5_85F = Board(
    name="ecpix5-85f",
    platform="amaranth_boards.ecpix5:ECPIX585Platform",
    clock_mhz=160,
    bridges=(
        Bridge((0x0403, 0x6010), jtag_channel=0),
        Bridge((0x0403, 0x6011), "ft4232", jtag_channel=0),
    ),
    baud=12_000_000,
    config=CoreConfig(lanes=12),
    loader="ecpix5",
    leds=("rgb_led:0:g", "rgb_led:1:b", "rgb_led:2:r"),
    # Project Trellis has this 5G part's block RAM three times as fast as the plain part's, though
    # its logic gains only a quarter. That is too good to rest a clock on.
    timed_as="LFE5UM-85F",
)
