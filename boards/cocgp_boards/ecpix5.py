"""LambdaConcept's ECPIX-5: speed grade 8, with an FT2232H."""

from cocgp_boards.board import Board

ECPIX5_85F = Board(
    name="ecpix5-85f",
    platform="amaranth_boards.ecpix5:ECPIX585Platform",
    clock_mhz=140,
    baud=12_000_000,
    lanes=16,
    loader="ecpix5",
)
