"""Tables as people save or type them, read into columns of ids, texts, numbers and times."""

from okm.tables.files import read_table
from okm.tables.table import MISSING, Table

__all__ = ["MISSING", "Table", "read_table"]
