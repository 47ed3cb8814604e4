"""Axioms as values that can be stored and compared.

An ontology comes in as `skolemise(normalise(triples), merge_equal=True)`, is compared by `axioms`, and
goes out through `for_protege`.
"""

from okm.owl.molecules import axioms, deskolemise, is_anonymous, skolemise, unskolemised
from okm.owl.namespaces import GENID
from okm.owl.normal_form import for_owl_api, for_protege, normalise, with_rule_annotations

__all__ = [
    "GENID",
    "axioms",
    "deskolemise",
    "for_owl_api",
    "for_protege",
    "is_anonymous",
    "normalise",
    "skolemise",
    "unskolemised",
    "with_rule_annotations",
]
