import random
from collections import Counter

import pytest

NOON = "2027-01-04T12:00Z"
KINDS = ("rock", "pop", "jazz", "folk")
OFFERED, WANTED = (0.60, 0.25, 0.10, 0.05), (0.10, 0.20, 0.30, 0.40)
PREFERENCES = "\n".join(
    ["user,field,value,weight", *(f"ann,genre,{k},{w}" for k, w in zip(KINDS, WANTED, strict=True))]
)


def stream(count, shares=OFFERED, seed=0, **columns):
    """Made-up rows of the items table."""
    kinds = random.Random(seed).choices(KINDS, shares, k=count)
    return [{"id": f"{kind}-{seed}-{n}", "genre": kind, **columns} for n, kind in enumerate(kinds)]


def shares(results):
    counts = Counter(result.id.partition("-")[0] for result in results)
    return [counts[kind] / counts.total() for kind in KINDS]


@pytest.fixture
def ann(engine, load):
    """Ann has stated the mix of the check, and the catalogue is empty."""
    load("preferences", PREFERENCES)
    return engine


@pytest.fixture
def songs(ann, load):
    load("items", "\n".join(["id,service,genre", *(f"{kind}-{n},Music,{kind}" for kind in KINDS for n in range(30))]))
    return ann
