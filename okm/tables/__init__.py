"""Tables as people save or type them, read into columns of ids, texts, numbers and times."""

from okm.tables.files import SUFFIXES, read_table
from okm.tables.table import Table

__all__ = ["SUFFIXES", "Table", "read_table"]
