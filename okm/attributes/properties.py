"""Which properties say something about an item, and the key by which users name each."""

import re
from functools import lru_cache

from okm.knowledge.base import Knowledge
from okm.rdf.layout import local_name, property_key
from okm.rdf.vocabulary import BASE, OKM, PREFIXES, RDF
from okm.reasoning.stored_rules import stored_program

PATH = BASE + "path/"
"""The property of the rows of queries/paths/NAME.rq is this, followed by NAME."""
SAME_AS = PREFIXES["owl"] + "sameAs"
SKOS_RELATED = PREFIXES["skos"] + "related"

_STANDARD = tuple(PREFIXES[prefix] for prefix in ("rdf", "rdfs", "owl", "skos"))
# okm's other properties are for its own bookkeeping and policies.
_DESCRIPTIVE = {RDF.type, SKOS_RELATED, OKM.madeDuring, OKM.iri + "durationSeconds"}
_IDENTIFIER = re.compile(
    r"(^|_)(ids?|identifiers?|uuid|guid|isbn\d*|issn|isrc|ean|gtin\d*|upc|asin|sku|mbid|zip|zipcode|postcode|"
    r"postal_code|phone|telephone|ur[il]s?|same_as|timestamp|at|(imdb|tmdb|tvdb)id)$"
)


@lru_cache(4096)
def key_of(property: str) -> str:
    """A column's key, or else the end of the IRI in snake case: schema:countryOfOrigin is country_of_origin."""
    if property.startswith(PREFIXES["descriptor"]):
        return property_key(property)
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", local_name(property)).lower()


def names_an_identifier(key: str) -> bool:
    """Whether a key such as tmdb_id or updated_at says that its values are ids, addresses or timestamps."""
    return bool(_IDENTIFIER.search(re.sub(r"[\s.-]", "_", key)))


def is_built_in(knowledge: Knowledge, term: str) -> bool:
    """Whether a class or property belongs to RDF, OWL or SKOS, or is one of okm's own."""
    # Protégé puts a user's new terms in okm's namespace too. The shipped ones all have a definition.
    is_okms = term.startswith((OKM.iri, PREFIXES["category"]))
    return term.startswith(_STANDARD) or (is_okms and PREFIXES["skos"] + "definition" in knowledge.ontology.about(term))


def describes_taste(knowledge: Knowledge, property: str) -> bool:
    return property in _DESCRIPTIVE or not (is_built_in(knowledge, property) or names_an_identifier(key_of(property)))


def draws_on_people(knowledge: Knowledge, key: str) -> bool:
    """Whether a property or class is used of people, or is inferred, in any number of steps, from one that is."""
    rules = knowledge[stored_program].rules
    sources, pending = {key}, [key]
    while pending:
        written = pending.pop()
        for rule in rules:
            if written in rule.writes:
                pending += rule.reads - sources
                sources |= rule.reads
    return bool(knowledge.reader.select("store/used-with-people", {"key": sorted(sources)}))
