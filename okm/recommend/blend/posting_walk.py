"""Reads the lists of `okm.attributes.postings` in compiled code."""

from okm.attributes.postings import Postings
from okm.compiling import Ints, Struct, compiled, helper
from okm.knowledge.arrays import Codes, Mask
from okm.recommend.blend.arithmetic import first_at_least
from okm.recommend.blend.batch import BlendRequest
from okm.recommend.blend.candidates import is_on_offer

# A request for one service looks at up to this many times as many items as it wants.
_PATIENCE = 6
# Where items come and go, as programmes do, most of a list may be unavailable. Then it looks at this many more.
_UNAVAILABLE = 1_000


class PostingLists(Struct):
    starts: Codes
    items: Ints
    edited: Mask
    edited_attributes: Ints
    edited_items: Ints
    priority: Codes


def posting_lists(postings: Postings) -> PostingLists:
    edited = postings.edited, postings.edited_attributes, postings.edited_items
    return _new_lists(postings.starts, postings.items, *edited, postings.priority)


@compiled
def _new_lists(
    starts: Codes, items: Ints, edited: Mask, edited_attributes: Ints, edited_items: Ints, priority: Codes
) -> PostingLists:
    lists = PostingLists()
    lists.starts, lists.items, lists.edited, lists.priority = starts, items, edited, priority
    lists.edited_attributes, lists.edited_items = edited_attributes, edited_items
    return lists


@helper
def first_items(request: BlendRequest, lists: PostingLists, attribute: int, found: Ints) -> int:
    """Fill `found` with the first items on offer that have an attribute. Returns their number."""
    items, edited, others, priority = lists.items, lists.edited, lists.edited_items, lists.priority
    at = end = count = 0
    if attribute + 1 < len(lists.starts):
        at, end = lists.starts[attribute], lists.starts[attribute + 1]
    other = first_at_least(lists.edited_attributes, 0, len(others), attribute)
    other_end = first_at_least(lists.edited_attributes, other, len(others), attribute + 1)
    for _ in range(_PATIENCE * len(found) + _UNAVAILABLE * request.tables.checks_availability):
        while at < end and edited[items[at]]:
            at += 1
        if other < other_end and (at == end or priority[others[other]] < priority[items[at]]):
            found[count], other = others[other], other + 1
        elif at < end:
            found[count], at = items[at], at + 1
        else:
            break
        count += is_on_offer(request, found[count])
        if count == len(found):
            break
    return count
