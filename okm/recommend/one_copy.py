"""Offers each work once, however many copies of it the catalogue has."""

from dataclasses import replace

import numpy as np

from okm.knowledge.arrays import Codes, Mask
from okm.knowledge.item_copies import Copies
from okm.recommend.policy import Bar, Policy
from okm.recommend.request import Request

# What these bars say of one copy holds for the whole work.
_OF_THE_WORK = ("disliked", "used", "shown", "excluded")


def with_one_copy(request: Request, policy: Policy) -> Policy:
    """Of a work's copies, the policy then allows only the first that it allowed before. So it must be complete."""
    copies = request.knowledge[Copies]
    if not copies.any:
        return policy
    of_the_work = Policy([bar for bar in policy.bars if bar.name in _OF_THE_WORK], None)

    def is_spare(codes: Codes) -> Mask:
        spare, places = np.zeros(len(codes), np.bool_), copies.among(codes)
        works = [copies.of(code) for code in codes[places].tolist()]
        if works:
            members = np.array([copy for work in works for copy in work])
            allowed = set(members[policy.allows(members)].tolist())
            spent = set(members[~of_the_work.allows(members)].tolist())
            for place, work in zip(places.tolist(), works, strict=True):
                first_allowed = next((copy for copy in work if copy in allowed), codes[place])
                spare[place] = first_allowed != codes[place] or not spent.isdisjoint(work)
        return spare

    cause = "a copy of another item, which is offered instead or has been used"
    return replace(policy, bars=[*policy.bars, Bar("copy", cause, is_spare)])
