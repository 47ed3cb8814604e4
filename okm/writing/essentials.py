"""The part of the shipped ontology that okm's own code and queries rely on."""

from okm.errors import ValidationError
from okm.rdf.terms import Triple, written
from okm.rdf.triple_set import Facts
from okm.rdf.vocabulary import OKM, OWL, PREFIXES, RDF, RDFS, short
from okm.writing.column_declarations import MARKERS

_NAMESPACES = tuple(PREFIXES[name] for name in ("okm", *MARKERS, "setting", "action", "modality", "weekday"))
_SINGLE = {OKM.id, OKM.settingKey, RDFS.iri + "range", *MARKERS.values()}
_DEFINING = {RDF.type, RDFS.subClassOf, *_SINGLE}
# Whether a property is also transitive or symmetric is the user's to say.
_CHARACTERISTICS = (OWL.iri + "TransitiveProperty", OWL.iri + "SymmetricProperty")


def essential(shipped: Facts) -> list[Triple]:
    """The triples that an edit must keep. Labels, definitions, defaults and rules are free to change."""
    return [
        (s, p, o)
        for s, about in shipped.by_subject.items()
        if s.startswith(_NAMESPACES)
        for p in sorted(_DEFINING & about.keys())
        for o in about[p]
        if o not in _CHARACTERISTICS
    ]


def require_essentials(shipped: Facts, ontology: Facts) -> None:
    faults: dict[str, str] = {}
    for s, p, o in essential(shipped):
        fact = f"{short(p)} {short(o) if isinstance(o, str) else written(o)}"
        if not ontology.about(s):
            faults[s] = "it cannot be removed or renamed"
        elif (s, p, o) not in ontology.triples:
            faults[s] = f"it must keep its {fact}"
        elif p in _SINGLE and len(ontology.objects(s, p)) > len(shipped.objects(s, p)):
            faults[s] = f"it must have {fact} and no other"
        elif p == OKM.settingKey and not ontology.objects(s, OKM.defaultValue):
            faults[s] = "it must have an okm:defaultValue"
    for datatype in ontology.of_type(RDFS.iri + "Datatype"):
        if shipped.about(datatype) and len(ontology.objects(datatype, OWL.iri + "equivalentClass")) > 1:
            faults[datatype] = "it must have one definition; replace the old one, in an export or in its file"
    if faults:
        raise ValidationError([f"okm itself needs {short(term)}, so {cause}" for term, cause in faults.items()])
