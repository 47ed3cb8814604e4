"""Gives the blank nodes of one RDF molecule a canonical order, whatever their labels and the order of the triples.

OWL's axioms are trees, which are reduced from the leaves inwards in linear time. The nodes that remain (the centre, or
any cycles) are told apart by colour refinement.
"""

from collections import Counter
from collections.abc import Sequence
from hashlib import blake2b

from okm.rdf.terms import Triple, written

# Refinement may visit this many nodes and links, and so many more for each triple. After that, ties
# are broken by the order of the input: equal molecules may then get different names, but different
# molecules never get the same.
EFFORT, EFFORT_PER_TRIPLE = 5_000, 100

Links = dict[str, list[tuple[str, str]]]
Colours = dict[str, str]


def digest(lines: list[str]) -> str:
    return blake2b("\n".join(sorted(lines)).encode(), digest_size=16).hexdigest()


def canonical_form(molecule: Sequence[Triple]) -> tuple[str, list[str]]:
    """The molecule's hash, and its blank nodes in canonical order."""
    marks: dict[str, list[str]] = {}
    links: Links = {}
    for s, p, o in molecule:
        if not (isinstance(o, str) and o.startswith("_:")):
            marks.setdefault(s, []).append(f">{p} {written(o)}")
        elif not s.startswith("_:"):
            marks.setdefault(o, []).append(f"<{p} {s}")
        elif s == o:
            marks.setdefault(s, []).append(f"={p}")
        else:
            for node, label, other in ((s, ">" + p, o), (o, "<" + p, s)):
                marks.setdefault(node, [])
                links.setdefault(node, []).append((label, other))
    if not links:
        ((node, lines),) = marks.items()
        return digest(lines), [node]

    core, branches = _merge_leaves(marks, links)
    order = _order(core, marks, links, EFFORT + EFFORT_PER_TRIPLE * len(molecule))
    for node in order:
        order.extend(child for _, child in sorted(branches.get(node, ())))
    number = {node: f"_:{index}" for index, node in enumerate(order)}
    lines = [f"{number.get(s, s)} {p} {number.get(o, o) if isinstance(o, str) else written(o)}" for s, p, o in molecule]
    return digest(lines), order


def _merge_leaves(marks: dict[str, list[str]], links: Links) -> tuple[list[str], Links]:
    """Merge each leaf into its neighbour's labels. Returns the remaining nodes, and each node's merged children."""
    degree = {node: len(others) for node, others in links.items()}
    branches: Links = {}
    leaves = [node for node, count in degree.items() if count == 1]
    while leaves and len(degree) > 2:
        touched = []
        for leaf in leaves:
            label, parent = next(link for link in links[leaf] if link[1] in degree)
            mark = f"+{label} {digest(marks[leaf])}"
            marks[parent].append(mark)
            branches.setdefault(parent, []).append((mark, leaf))
            del degree[leaf]
            degree[parent] -= 1
            touched.append(parent)
        leaves = [node for node in dict.fromkeys(touched) if degree[node] == 1]
    return list(degree), branches


def _order(core: list[str], marks: dict[str, list[str]], links: Links, effort: int) -> list[str]:
    colours = {node: digest(marks[node]) for node in core}
    if len(set(colours.values())) == len(core):
        return sorted(core, key=colours.__getitem__)
    inner = {node: [link for link in links[node] if link[1] in colours] for node in core}
    cost = len(core) + sum(map(len, inner.values()))

    def refined(colours: Colours) -> Colours:
        nonlocal effort
        while effort > 0:
            effort -= cost
            before = len(set(colours.values()))
            colours = {
                node: digest([colour, *(label + colours[other] for label, other in inner[node])])
                for node, colour in colours.items()
            }
            if len(set(colours.values())) in (before, len(core)):
                break
        return colours

    colours = refined(colours)
    while effort > 0 and (tied := [(n, c) for c, n in Counter(colours.values()).items() if n > 1]):
        _, colour = min(tied)
        choices = [refined({**colours, node: colour + "!"}) for node in core if colours[node] == colour and effort > 0]
        colours = min(choices, key=lambda choice: sorted(choice.values()))
    return sorted(core, key=colours.__getitem__)
