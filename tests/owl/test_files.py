import re

import pytest

from okm.errors import InputError
from okm.owl.namespaces import IMPORTS, LABEL, OWL, RDF, RDFS, RULE
from okm.owl.ontology_reader import read_document
from okm.rdf.terms import Literal
from tests.owl.samples import EX, HEADER, changes, lines, stored

XMLNS = f'xmlns:rdf="{RDF}" xmlns:rdfs="{RDFS}"'
FACT = (EX + "a", LABEL, Literal("é"))
ONE_FACT = {
    "turtle": f'# A comment.\n{HEADER}\n:a rdfs:label "é" .\n',
    "ntriples": f'<{EX}a> <{LABEL}> "é" .\n',
    "nquads": f'<{EX}a> <{LABEL}> "é" <{EX}g> .\n',
    "trig": f'{HEADER}\n:g {{ :a rdfs:label "é" }}\n',
    "jsonld": f'{{"@id": "{EX}a",\n"{LABEL}": "é"}}',
    "rdfxml": f'<rdf:RDF {XMLNS}>\n<rdf:Description rdf:about="{EX}a" rdfs:label="é"/></rdf:RDF>',
    "owlxml": f'<Ontology xmlns="{OWL}" xml:base="{EX}">\n<AnnotationAssertion><AnnotationProperty '
    'abbreviatedIRI="rdfs:label"/><IRI>#a</IRI><Literal>é</Literal></AnnotationAssertion></Ontology>',
    "functional": f'Prefix(:=<{EX}>)\nOntology(AnnotationAssertion(rdfs:label :a "é"))',
    "manchester": f'Prefix: : <{EX}>\nOntology:\nClass: a\n Annotations: rdfs:label "é"',
}
ELSEWHERE = [
    "http://www.purl.org/ontolink/tawny",
    "https://openenergyplatform.org/ontology/oeo/dev/oeo-shared.omn",
    "http://protege.stanford.edu/plugins/owl/protege",
]


@pytest.fixture
def write(tmp_path):
    def write(text, name="file.owl", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return path

    return write


def ontology(name, *imports):
    stated = "".join(f"; owl:imports <{iri}>" for iri in imports)
    return f"{HEADER} <http://example.org/{name}> a owl:Ontology {stated} . _:x rdfs:label '{name}' ."


def catalog(entries):
    return f'<catalog xmlns="urn:oasis:names:tc:entity:xmlns:xml:catalog">\n{entries}</catalog>'


def with_entities(declarations, label):
    body = f'<rdf:Description rdf:about="{EX}a">{label}</rdf:Description>'
    return f"<!DOCTYPE rdf:RDF {declarations}>\n<rdf:RDF {XMLNS}>{body}</rdf:RDF>"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("syntax", ONE_FACT)
def test_the_syntax_is_told_from_the_text(write, syntax, encoding):
    document = read_document(write(ONE_FACT[syntax].replace("\n", "\r\n"), encoding=encoding))
    assert document.syntax == syntax
    assert (*FACT, EX + "g" if syntax in ("nquads", "trig") else None) in document.quads
    assert document.notes == []


def test_xml_may_declare_its_encoding_but_other_text_must_be_unicode(write):
    declared = '<?xml version="1.0" encoding="ISO-8859-1"?>' + ONE_FACT["rdfxml"]
    assert read_document(write(declared, encoding="latin-1")).triples == [FACT]
    with pytest.raises(InputError, match=r"file\.owl:3: the text is not valid UTF-8"):
        read_document(write(ONE_FACT["turtle"], encoding="latin-1"))


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (f"{HEADER}\n:a :b :c .\n:a nope:b :c .", "3: The prefix nope: has not been declared"),
        ("<urn:a> <urn:b> <urn:c> <urn:g> .\n<urn:a> <urn:b> 5 <urn:g> .", "2: The object of a triple"),
        ("<urn:a> <urn:b>\n<<( <urn:a> <urn:b> <urn:c> )>> .", "2: triple terms"),
        ('{"@id": "urn:a",\n oops}', "2: Expecting property name"),
        ('{\n"@context": "http://example.invalid/c"}', "2: the context http://example.invalid/c is not"),
        (f"<rdf:RDF {XMLNS}>\n<rdf:Description>\n</rdf:RDF>", "3: mismatched tag"),
        (f'<rdf:RDF {XMLNS}>\n\n<rdf:Description rdf:about="a b"/>\n\n</rdf:RDF>', "3: error while parsing"),
        ("<!DOCTYPE html>\n<html></html>", "2: this is neither RDF/XML nor OWL/XML"),
        (f'<Ontology xmlns="{OWL}">\n<Declaration><Class/></Declaration></Ontology>', "2: <Class> lacks"),
        (f'<Ontology xmlns="{OWL}">\n<DescriptionGraphRule/></Ontology>', "2: DescriptionGraphRule is not"),
        ("Ontology(\nSubClassOf(<urn:a>))", "2: SubClassOf is not part of OWL 2 here, or has the wrong"),
        ("Ontology(\nSubClassOf(x:a <urn:b>))", "2: the prefix 'x:' of x:a is not declared"),
        ("Ontology(\nSubClassOf(<urn:a> <urn:b>", "2: the bracket of SubClassOf( is never closed"),
        ('Ontology(\nAnnotation(rdfs:label "a))', "2: a string starts here and never ends"),
        ('Ontology(\nAnnotation(rdfs:label "a"^^_:x))', "2: the datatype _:x is not an IRI"),
        ("Ontology: <urn:o>\nClass: A\n SubclassOf: B", "3: expected a frame such as 'Class:'"),
        ("Ontology: <urn:o>\nClass: A\n SubClassOf: p min B", "3: expected a whole number, found 'B'"),
    ],
)
def test_a_fault_is_named_with_its_file_and_line(write, text, fault):
    with pytest.raises(InputError, match=re.escape("file.owl:" + fault)):
        read_document(write(text))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"none\.ttl: No such file"):
        read_document(tmp_path / "none.ttl")


@pytest.mark.parametrize(
    ("start", "level"),
    [
        ("<urn:a> <urn:b> ", "[ <urn:b> "),
        ("<urn:a> <urn:b> ", "("),
        ("", '{"urn:b": '),
        (f"<rdf:RDF {XMLNS}>", "<rdf:Description><rdfs:seeAlso>"),
        (f'<Ontology xmlns="{OWL}">', "<ObjectComplementOf>"),
        ("Ontology(SubClassOf(<urn:a> ", "ObjectComplementOf("),
        ("Ontology: <urn:o> Class: A SubClassOf: ", "("),
        ("Ontology: <urn:o> Class: A SubClassOf: ", "p some not "),
        ("Ontology: <urn:o> ", "Annotations: "),
    ],
)
def test_absurd_nesting_is_refused(write, start, level):
    with pytest.raises(InputError, match="nested more than"):
        read_document(write(start + level * 20_000))


def test_brackets_in_strings_comments_and_iris_are_not_nesting(write):
    many = "(" * 600
    path = write(f'# {many} <<\n<urn:{many}> <urn:b> \'{many}<<\', """a"{many}""", "\\"{many}" .')
    assert [o.text for _, _, o in read_document(path).triples] == [many + "<<", 'a"' + many, '"' + many]


def test_entities_are_expanded(write):
    text = with_entities('[<!ENTITY e "&#233;"><!ENTITY f "&e;">]', "<rdfs:label>&f;</rdfs:label>")
    assert read_document(write(text)).triples == [FACT]


@pytest.mark.parametrize("use", ["<rdfs:label>&e9;</rdfs:label>", '<rdfs:seeAlso rdfs:label="&e9;"/>'])
def test_entities_grow_only_so_far(write, use):
    nested = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    with pytest.raises(InputError, match=r"times longer|amplification"):
        read_document(write(with_entities(f'[<!ENTITY e0 "{"ha" * 50}">{nested}]', use)))


@pytest.mark.parametrize("declarations", ['[<!ENTITY e SYSTEM "{}">]', 'SYSTEM "{}"'])
def test_nothing_external_is_read_into_xml(write, declarations):
    other = write("secret", "other.txt").as_uri()
    with pytest.raises(InputError, match="is not fetched"):
        read_document(write(with_entities(declarations.format(other), "<rdfs:label>&e;</rdfs:label>")))


def test_relative_iris_are_the_same_wherever_the_file_lies(write):
    here, there = (read_document(write("<#a> <b> <../c> .", name)) for name in ("a.ttl", "deep/b.ttl"))
    base = "https://relative.invalid/"
    assert here.triples == there.triples == [(base + "#a", base + "b", base + "c")]
    assert "it sets no base" in here.notes[0]


def test_what_json_ld_passes_over_is_noted(write):
    document = read_document(write('{"@id": "urn:a", "title": "x", "urn:p": [1, {"@id": "urn:a b"}]}'))
    assert [note.partition(": ")[2] for note in document.notes] == [
        "keys that no context defines state nothing: title",
        "statements left out for an invalid IRI or language tag: 1",
    ]


def test_manchester_as_people_write_it(write):
    text = f"""Prefix: : <{EX}>
        DataProperty: age
        Class: Teen EquivalentTo: Person that age some integer[>=13,<20] HasKey: age name
        Rule: Annotations: rdfs:label "old" age(?p, ?a) ^ swrlb:greaterThan(?a, -1.5)->Old(?p)
    """
    document = read_document(write(text))
    assert lines(stored(document.triples)) == [
        *("Class: Teen", "DataProperty: age"),
        *("Teen EquivalentTo Person and (age some integer[< 20, >= 13])", "Teen HasKey age, name"),
        *("Variable: ?a", "Variable: ?p", "old: age(?p, ?a) ^ greaterThan(?a, -1.5) -> Old(?p)"),
    ]
    assert "no labels or comments of rules" in document.notes[0]


def test_imports_are_followed_through_the_catalog_and_round_a_cycle(write):
    first = write(ontology("a", "http://example.org/b"), "a.ttl")
    write(ontology("b", "http://example.org/a", "http://example.org/c/"), "my lib/b.ttl")
    write(ontology("c"), "my lib/anything.owl")
    entry = '<group xml:base="my%20lib/"><uri name="http://example.org/b" uri="b.ttl"/></group>'
    write(catalog(entry), "catalog-v001.xml")
    document = read_document(first)
    assert len({s for s, p, _ in document.triples if p == LABEL}) == 3
    assert IMPORTS not in {p for _, p, _ in document.triples}


def test_an_import_from_the_web_is_refused_unless_provided(write):
    path = write(ontology("a", "http://example.invalid/b"))
    write("not an ontology", "broken.ttl")
    with pytest.raises(InputError, match=r'(?s)add <uri name="http://example.invalid/b".*broken\.ttl:1'):
        read_document(path)
    assert len(read_document(path, provided=["http://example.invalid/b#"]).triples) == 2
    write(catalog('<uri name="http://example.invalid/b" uri="http://example.invalid/c"/>'), "catalog-v001.xml")
    with pytest.raises(InputError, match=r"catalog-v001\.xml:2: .* not a file on this disk"):
        read_document(path)


def test_two_files_with_the_imported_name_need_a_choice(write):
    write(ontology("b"), "new.ttl"), write(ontology("b"), "old.ttl")
    with pytest.raises(InputError, match=r"new\.ttl and old\.ttl all declare"):
        read_document(write(ontology("a", "http://example.org/b")))


def test_an_import_by_file_name_stays_in_the_folder(write):
    write(ontology("b"), "in/b.ttl")
    outside = write(ontology("c"), "c.ttl")
    assert sum(p == LABEL for _, p, _ in read_document(write(ontology("a", "b.ttl"), "in/a.ttl")).triples) == 2
    for address in (outside.as_uri(), "%2E%2E%2Fc.ttl"):
        with pytest.raises(InputError, match="fetches nothing"):
            read_document(write(ontology("a", address), "in/a.ttl"))


def test_every_real_file_reads(shared):
    paths = [path for path in shared.glob("data/owl*/*") if not path.name.startswith("catalog")]
    documents = {path.name: read_document(path, provided=ELSEWHERE) for path in paths}
    assert sum(o == "http://www.w3.org/2002/07/owl#Ontology" for _, _, o in documents["SOMA-HOME.owl"].triples) == 13
    assert sum(o == RULE for _, _, o in documents["Pizza-with-data.ttl"].triples) == 3
    pizza = stored(documents["protege-pizza.owl"].triples)
    assert len(pizza) == 1889
    assert changes(pizza, stored(documents["pizza-functional.owl"].triples)) == []
    # That file leaves this declaration to an ontology that it imports.
    assert changes(pizza, stored(documents["pizza-xml.owl"].triples)) == ["- DataProperty: defaultLanguage"]
