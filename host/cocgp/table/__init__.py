"""Reads users' tables: delimited text, spreadsheets and Parquet."""

from cocgp.table.dataset import Dataset, select
from cocgp.table.reader import read_table
from cocgp.table.types import Column, ReadOptions, Table

__all__ = ["Column", "Dataset", "ReadOptions", "Table", "read_table", "select"]
