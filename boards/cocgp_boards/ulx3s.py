"""Radiona's ULX3S: speed grade 6, with an FT231X."""

from dataclasses import replace

from cocgp_boards.board import Board

ULX3S_85F = Board(
    name="ulx3s-85f",
    platform="amaranth_boards.ulx3s:ULX3S_85F_Platform",
    clock_mhz=110,
    baud=3_000_000,
    lanes=16,
    loader="ulx3s",
)

ULX3S_12F = replace(
    ULX3S_85F, name="ulx3s-12f", platform="amaranth_boards.ulx3s:ULX3S_12F_Platform", lanes=2
)
