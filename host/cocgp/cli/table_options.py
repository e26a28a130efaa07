"""The options that say how to read a table, which `fit` and `predict` share."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cocgp.table import ReadOptions

_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}
_DECIMALS = {"point": ".", "comma": ",", ".": ".", ",": ","}


def add_table_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading the table (worked out if not given)").add_argument
    add(
        "--missing",
        action="append",
        default=[],
        metavar="MARK",
        help="a number or word that stands for a missing value, or none; may be repeated",
    )
    add("--separator", type=_separator, help="comma, semicolon, tab, space or any character")
    add("--decimal", choices=_DECIMALS, metavar="point|comma", help="the decimal sign")
    add("--header", type=_line, metavar="LINE", help="the line with the names, or 0 for none")
    add("--sheet", metavar="NAME", help="the sheet of an xlsx file")
    add("--encoding", default="utf-8", metavar="NAME", help="of a text file (default: utf-8)")


def read_options(args: argparse.Namespace) -> "ReadOptions":
    from cocgp.table import ReadOptions

    return ReadOptions(
        missing=tuple(mark.strip() for mark in args.missing),
        separator=args.separator,
        decimal=_DECIMALS.get(args.decimal),
        header=args.header,
        sheet=args.sheet,
        encoding=args.encoding,
    )


def _separator(text: str) -> str:
    sign = _SEPARATORS.get(text, text)
    if len(sign) != 1 or not sign.isascii() or sign in '"\r\n\0':
        raise argparse.ArgumentTypeError("give comma, semicolon, tab, space or one character")
    return sign


def _line(text: str) -> int:
    if not (text.isdecimal() and int(text) <= 1_000_000):
        raise argparse.ArgumentTypeError("give a line number up to 1000000, or 0 for no header")
    return int(text)
