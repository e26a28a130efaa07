"""Boards, and building and programming their bitstreams."""

from cocgp_boards.board import Board
from cocgp_boards.ecpix5 import ECPIX5_85F
from cocgp_boards.ulx3s import ULX3S_12F, ULX3S_85F

BOARDS = {board.name: board for board in (ULX3S_85F, ULX3S_12F, ECPIX5_85F)}
DEFAULT_BOARD = ULX3S_85F

__all__ = ["BOARDS", "DEFAULT_BOARD", "Board", "likeliest_board"]


def likeliest_board(baud: int, lanes: int) -> Board:
    return min(BOARDS.values(), key=lambda b: (b.baud != baud, abs(b.config.lanes - lanes)))
