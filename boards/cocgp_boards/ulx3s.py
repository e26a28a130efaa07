"""Radiona's ULX3S: speed grade 6, with an FT231X."""

from dataclasses import replace

from cocgp_boards.board import Board, Bridge
from cocgp_hdl.config import CoreConfig

ULX3S_85F = Board(
    name="ulx3s-85f",
    platform="amaranth_boards.ulx3s:ULX3S_85F_Platform",
    clock_mhz=129.17,
    bridges=(Bridge((0x0403, 0x6015)),),
    baud=3_000_000,
    config=CoreConfig(lanes=12),
    loader="ulx3s",
    leds=("led:0", "led:1", "led:2"),
    # With wifi_gpio0 low, the ESP32's stock firmware may load its own bitstream over ours. That is
    # L2 up to revision 3.0.x, where F1 enables the ESP32, and F1 from 3.1 on.
    high_pins=("L2", "F1"),
)

ULX3S_12F = replace(
    ULX3S_85F,
    name="ulx3s-12f",
    platform="amaranth_boards.ulx3s:ULX3S_12F_Platform",
    config=CoreConfig(lanes=2),
    clock_mhz=133.33,
)
