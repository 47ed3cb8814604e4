import pytest
import rdflib

from okm.errors import InputError
from okm.owl.axiom_values import skolemise
from okm.owl.ontology_reader import read_document
from okm.owl.serializing import SYNTAXES, pretty_turtle, serialise
from okm.rdf.terms import DECIMAL, DOUBLE, LANG_STRING, Literal
from tests.owl.samples import EX, HOUSEHOLD, NAMESPACES, turtle

TEXTS = ["", " ", "  a\r\nb\r", "\t<&>]]>\"'\\", "é😀\u2028\x85"]
AWKWARD = [
    *((EX + "a%20b?x=1&y", EX + "p", Literal(text)) for text in TEXTS),
    (EX + "a.", EX + "Größe", Literal(" x ", LANG_STRING, "de-at")),
    (EX + "007", EX + "c2024", Literal("18", DECIMAL)),
    (EX + "AC/DC", "urn:x:p", Literal("1", DOUBLE)),
    ("var:x", EX + "p", "_:1"),
    ("_:1", EX + "p", "_:1"),
]


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "out").write_bytes(data)
        return read_document(tmp_path / "out")

    return read


def named(triples):
    return set(skolemise(triples, merge_equal=False))


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_every_term_comes_back(read, syntax):
    assert named(read(serialise(iter(AWKWARD), syntax, NAMESPACES)).triples) == named(AWKWARD)


def test_another_parser_reads_the_same_rdf_xml():
    graph = rdflib.Graph().parse(data=serialise(AWKWARD, "rdfxml", NAMESPACES), format="xml")
    assert sorted(map(str, graph.objects(rdflib.URIRef(AWKWARD[0][0])))) == sorted(TEXTS)


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_graph_names_are_kept_where_the_syntax_has_them(read, syntax):
    fact = (EX + "a", EX + "p", EX + "b")
    graph = EX + "g" if syntax in ("nquads", "jsonld") else None
    assert read(serialise([(*fact, EX + "g")], syntax, {})).quads == [(*fact, graph)]


@pytest.mark.parametrize(("predicate", "text"), [(EX + "2024", "a"), (EX + "p", "\x00")])
def test_what_xml_cannot_hold_is_refused(predicate, text):
    with pytest.raises(InputError, match="use Turtle"):
        serialise([(EX + "a", predicate, Literal(text))], "rdfxml", {})


def test_pretty_turtle_nests_and_sorts():
    triples = turtle(":B rdfs:subClassOf [ owl:unionOf (:C :A) ] ; a owl:Class . :A :p 2, 1 .")
    assert pretty_turtle(triples, NAMESPACES).split("\n\n")[1:] == [
        ":A :p 1, 2 .",
        ":B a owl:Class ;\n    rdfs:subClassOf [ owl:unionOf ( :C :A ) ] .\n",
    ]


def test_pretty_turtle_loses_nothing_and_ignores_order(read):
    chain = [(f"_:c{i}", EX + "p", f"_:c{i + 1}") for i in range(300)]
    knots = turtle("_:x :p _:y . _:y :p _:x . :a :p [], _:s . :b :p _:s . [] :q 1 . [] :q 1 .")
    triples = [*read_document(HOUSEHOLD).triples, *AWKWARD, *chain, *knots]
    text = pretty_turtle(triples, NAMESPACES)
    assert named(read(text.encode()).triples) == named(triples)
    assert pretty_turtle(reversed(triples), NAMESPACES) == text
