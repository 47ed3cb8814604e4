"""The IRIs that okm's code names. The terms themselves are defined in ontology/."""

import inspect
from functools import lru_cache
from typing import ClassVar

BASE = "https://w3id.org/okm/"
ONTOLOGY = BASE + "ontology"

PREFIXES = {
    "okm": ONTOLOGY + "#",
    **{
        name: f"{BASE}{name}/"
        for name in (
            "context",
            "descriptor",
            "profile",
            "detail",
            "category",
            "setting",
            "row",
            "rule",
            "function",
            "graph",
        )
    },
    **{name: f"{BASE}data/{name}/" for name in ("user", "group", "item", "service")},
    **{
        name: f"{BASE}value/{name}/"
        for name in (
            *("action", "activity", "bandwidth_level", "companion", "daypart", "device", "genre"),
            *("modality", "mood", "network", "place", "weekday", "weekpart"),
        )
    },
    "dcterms": "http://purl.org/dc/terms/",
    "owl": "http://www.w3.org/2002/07/owl#",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "sh": "http://www.w3.org/ns/shacl#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "swrl": "http://www.w3.org/2003/11/swrl#",
    "swrlb": "http://www.w3.org/2003/11/swrlb#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
}


@lru_cache(4096)
def short(iri: str) -> str:
    """The IRI as a prefixed name where a prefix fits, for messages."""
    for prefix, namespace in PREFIXES.items():
        if iri.startswith(namespace):
            return f"{prefix}:{iri[len(namespace) :]}"
    return f"<{iri}>"


class Namespace:
    """Each annotated attribute of a subclass becomes an IRI, so that a mistyped term is an error."""

    iri: ClassVar[str]

    def __init_subclass__(cls, prefix: str) -> None:
        cls.iri = PREFIXES[prefix]
        for name in inspect.get_annotations(cls):
            setattr(cls, name, cls.iri + name.rstrip("_"))


class OKM(Namespace, prefix="okm"):
    Action: str
    Activity: str
    Condition: str
    Content: str
    ContextValue: str
    ContextWeight: str
    Descriptor: str
    Event: str
    Group: str
    Preference: str
    Presence: str
    Schedule: str
    Service: str
    Situation: str
    SparqlRule: str
    User: str
    Variant: str
    about: str
    action: str
    ageLimit: str
    allows: str
    allowsRepeats: str
    availableFrom: str
    availableIn: str
    availableUntil: str
    birthYear: str
    blocks: str
    boosts: str
    construct: str
    content: str
    contextKey: str
    count: str
    created: str
    createdDateOnly: str
    defaultValue: str
    description: str
    embedding: str
    descriptorKey: str
    detailKey: str
    dimension: str
    dislikes: str
    durationSeconds: str
    episodeType: str
    format: str
    fps: str
    heldBy: str
    height: str
    highestRating: str
    id: str
    image: str
    kbps: str
    knows: str
    latitude: str
    learnable: str
    learnedFor: str
    learnedRepeats: str
    leftUnfinished: str
    longitude: str
    lowestRating: str
    madeDuring: str
    memberOf: str
    minimumAge: str
    modality: str
    name: str
    noService: str
    ordinal: str
    playedSeconds: str
    profileKey: str
    rating: str
    recordedIn: str
    hourAssumed: str
    reward: str
    seriesType: str
    service: str
    settingKey: str
    situation: str
    time: str
    timezone: str
    title: str
    unlisted: str
    unrated: str
    url: str
    user: str
    value: str
    variantOf: str
    viewer: str
    viewerAge: str
    weight: str
    when: str
    width: str
    with_: str


class CONTEXT(Namespace, prefix="context"):
    bandwidth_kbps: str
    companion: str
    hour: str
    weekday: str


class RDF(Namespace, prefix="rdf"):
    first: str
    nil: str
    rest: str
    type: str


class RDFS(Namespace, prefix="rdfs"):
    comment: str
    label: str
    subClassOf: str


class OWL(Namespace, prefix="owl"):
    DatatypeProperty: str
    NamedIndividual: str
    ObjectProperty: str
    Ontology: str
