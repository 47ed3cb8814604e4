"""How a workspace lays its knowledge out: the named graphs, and the IRI that an id is given.

All of this is stored, so a change to it needs a new format version and a migration.
"""

import re
from hashlib import blake2b
from urllib.parse import quote, unquote

from okm.rdf.vocabulary import BASE, PREFIXES

FORMAT_VERSION = 1

AREAS = ("ontology", "catalogue", "personal")
STATED = ONTOLOGY_STATED, CATALOGUE_STATED, PERSONAL_STATED = tuple(f"{BASE}graph/{area}-stated" for area in AREAS)
INFERRED = ONTOLOGY_INFERRED, CATALOGUE_INFERRED, PERSONAL_INFERRED = tuple(
    f"{BASE}graph/{area}-inferred" for area in AREAS
)
LEARNED = ONTOLOGY_LEARNED, CATALOGUE_LEARNED, PERSONAL_LEARNED = tuple(f"{BASE}graph/{area}-learned" for area in AREAS)
PUBLISHED = (*STATED, *INFERRED, *LEARNED)
# For the read-only SPARQL role. All that is learned comes from what people did, so none of it is here.
PUBLIC = (ONTOLOGY_STATED, ONTOLOGY_INFERRED, CATALOGUE_STATED, CATALOGUE_INFERRED)

# Unpublished: the format version, the commit log, the ontology's versions and HermiT's conclusions.
SYSTEM = BASE + "graph/system"
# Only on a server, and no part of a workspace: the writers' queue, and the patches that replicas follow.
SHARING = BASE + "graph/sharing"
TOKEN_IRIS = BASE + "system/token/"


def _segment(text: str) -> str:
    # Parsers resolve a segment of dots as a relative path.
    return quote(text, safe="") if text.strip(".") else "%2E" * len(text)


def individual_iri(kind: str, id: str) -> str:
    """The IRI of a new user, group, item or service."""
    return PREFIXES[kind] + _segment(id)


def value_iri(key: str, id: str) -> str:
    """The IRI of a new context value or descriptor. These match whatever their case."""
    return f"{BASE}value/{_segment(key)}/{_segment(id.casefold())}"


def digest_iri(kind: str, *parts: object) -> str:
    """The IRI of an individual that is identified by what it says, such as a situation."""
    text = "\x1f".join(map(str, parts))
    return f"{BASE}data/{kind}/{blake2b(text.encode(), digest_size=12).hexdigest()}"


def property_iri(family: str, key: str) -> str:
    """The IRI of a new column. RDF/XML needs it to end in an XML name, whatever the column is called."""
    name = re.sub(r"[^a-z0-9_-]", lambda found: "".join(f".{byte:02X}" for byte in found[0].encode()), key)
    return PREFIXES[family] + (name if name[0].isalpha() else "_" + name)


def property_key(iri: str) -> str:
    """The column for which property_iri gives this IRI."""
    return unquote(re.sub(r"\.(?=[0-9A-F]{2})", "%", iri.rpartition("/")[2].removeprefix("_")))


def local_name(iri: str) -> str:
    """The last part of an IRI, as text: the name of an individual that has neither an id nor a label."""
    return unquote(re.split(r"[/#]", iri.rstrip("/#"))[-1])
