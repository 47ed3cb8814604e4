"""Finds a request's candidates in lists of rows, such as an item's links or a stretch of someone's history.

Few entries of such a list are candidates. A small hash table, which fits the processor's first cache, rules out nearly
all the others.
"""

import numpy as np

from okm.compiling import IntMatrix, Ints, helper
from okm.knowledge.arrays import NONE
from okm.recommend.blend.batch import BlendRequest

_BUCKETS = 4096


@helper
def index_by_row(request: BlendRequest) -> tuple[Ints, IntMatrix]:
    """Each bucket's first candidate; and each candidate's row, and the next in its bucket. They count from 1."""
    candidates, blank = request.candidates, request.tables.options[-1].row
    firsts, chain = np.zeros(_BUCKETS, np.int32), np.empty((len(candidates) + 1, 2), np.int32)
    for at in range(len(candidates)):
        row = candidates[at].row
        if row != blank:
            chain[at + 1, 0], chain[at + 1, 1] = row, firsts[row & (_BUCKETS - 1)]
            firsts[row & (_BUCKETS - 1)] = at + 1
    return firsts, chain


@helper
def may_be_candidate(firsts: Ints, row: int) -> bool:
    return bool(firsts[np.uint32(row & (_BUCKETS - 1))] != 0)


@helper
def candidate_in(firsts: Ints, chain: IntMatrix, row: int) -> int:
    """The position of the candidate with a row, or NONE."""
    number = np.uint32(firsts[np.uint32(row & (_BUCKETS - 1))])
    while number and chain[number, 0] != row:
        number = np.uint32(chain[number, 1])
    return np.int64(number) + NONE  # type: ignore[return-value]
