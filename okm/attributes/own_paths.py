"""Finds and checks the paths that a workspace has added to queries/paths/."""

import re
from collections.abc import Iterator
from functools import partial

from okm.attributes.properties import draws_on_people
from okm.errors import QueryError
from okm.knowledge.base import Knowledge
from okm.querying.sandbox import stored_outline, stored_result
from okm.rdf.vocabulary import OKM, PREFIXES, RDF, RDFS, short
from okm.sparql import bind, nodes, parameters, vetted, with_prefixes

_SHIPPED = ("properties", "second-step", "closure")
# Items and people both have these.
_SHARED = {RDF.type, RDFS.label, OKM.id, OKM.service, OKM.latitude, OKM.longitude, PREFIXES["owl"] + "sameAs"}
# These are refused even before the workspace has any people.
_PERSONAL = (OKM.user, OKM.content, OKM.heldBy, OKM.about, OKM.User, OKM.Group, OKM.Event, OKM.Preference)
_PERSONAL_COLUMNS = (PREFIXES["profile"], PREFIXES["context"], PREFIXES["detail"])


def own_paths(knowledge: Knowledge) -> list[str]:
    """Their names. Each query is checked the first time that it is seen."""
    names = [path.stem for path in knowledge.assets.files("queries/paths", ".rq") if path.stem not in _SHIPPED]
    for name in names:
        try:
            if not re.fullmatch(r"[\w-]+", name, re.ASCII):
                raise QueryError("a path's name may have only letters, digits, - and _; rename the file")
            text = with_prefixes(knowledge.reader.text(f"paths/{name}"))
            for key in knowledge.cache.remember(f"path {text}", partial(_tried, knowledge, text)):
                if _is_personal(knowledge, key):
                    raise QueryError(f"{short(key)} says something about people; a path may read only the catalogue")
        except QueryError as error:
            raise QueryError(f"queries/paths/{name}.rq: {error}") from error
    return names


def _tried(knowledge: Knowledge, text: str) -> list[str]:
    """Run a path in a process that can be stopped. Returns the properties and classes that it reads."""
    outline = stored_outline(knowledge, text)
    if outline.names_dataset or not outline.variables >= {"item", "value"}:
        raise QueryError("a path must SELECT ?item (a content) and ?value (what it leads to), and have no FROM")
    keys = sorted(set(_read_by(text)))
    stored_result(knowledge, text, bind(text, {"item": None}) if "item" in parameters(text) else text)
    return keys


def _read_by(text: str) -> Iterator[str]:
    from rdflib import URIRef

    for node in nodes(vetted(text)):
        for _, property, value in node["triples"] if node.name == "BGP" else ():
            steps = re.findall(r"<([^>]*)>", written := property.n3())
            if not steps or "!" in re.sub(r"<[^>]*>", "", written):
                raise QueryError("each of its properties must be named, not left to a variable")
            yield from steps
            if RDF.type in steps and isinstance(value, URIRef):
                yield str(value)


def _is_personal(knowledge: Knowledge, key: str) -> bool:
    if key in _PERSONAL or key.startswith(_PERSONAL_COLUMNS):
        return True
    return key not in _SHARED and draws_on_people(knowledge, key)
