"""LambdaConcept's ECPIX-5: speed grade 8, with an FT2232H."""

from cocgp_boards.board import Board
from cocgp_hdl.config import CoreConfig

ECPIX5_85F = Board(
    name="ecpix5-85f",
    platform="amaranth_boards.ecpix5:ECPIX585Platform",
    clock_mhz=175,
    usb_id=(0x0403, 0x6010),
    baud=12_000_000,
    config=CoreConfig(lanes=16),
    loader="ecpix5",
    leds=("rgb_led:0:g", "rgb_led:1:b", "rgb_led:2:r"),
)
