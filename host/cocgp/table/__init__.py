"""Reads users' tables: delimited text, spreadsheets and Parquet."""

from cocgp.table.reader import read_table
from cocgp.table.selection import select
from cocgp.table.types import Column, ReadOptions, Table

__all__ = ["Column", "ReadOptions", "Table", "read_table", "select"]
