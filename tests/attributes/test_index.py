import pytest

import okm
from okm.attributes.index import AttributeIndex, current_attributes
from okm.attributes.labels import Labels
from okm.knowledge.catalogue import Catalogue
from tests.attributes.readings import read_attributes
from tests.knowledge.test_caches import rebuilt

EXAMPLE = "PREFIX : <http://example.org/> "


def names(engine, id):
    """The labels of an item's attributes."""
    knowledge = engine.workspace.knowledge
    attributes = knowledge[current_attributes]
    start, _, end = attributes.spans[knowledge[Catalogue].by_id[id]]
    return {knowledge[Labels].name(attributes.value(code)) for code in attributes.entries["attribute"][start:end]}


EDITS = [
    "INSERT DATA { :p3 :school :ukiyo }",
    "DELETE DATA { :c1 skos:broader :water }",
    "INSERT DATA { :ukiyo skos:broader :asian }",
    "INSERT DATA { :c5 skos:related :c2 }",
    "INSERT DATA { :p2 owl:sameAs :p3 }",
    "INSERT DATA { :twin :shows :c3 ; :height 12 }",
    "INSERT DATA { item:a :copyOf item:later ; :height 30.5 }",
    'INSERT DATA { item:later a okm:Content ; okm:id "later" }',
    'INSERT DATA { item:b okm:description "Waves off Kanagawa" }',
    "INSERT DATA { :other owl:sameAs item:c ; :shows :c2 }",
    "DELETE DATA { item:k :copyOf item:seed }",
]


def test_the_index_follows_edits_in_place_and_equals_a_rebuild(gallery):
    knowledge = gallery.workspace.knowledge
    index, former = knowledge[AttributeIndex], read_attributes(knowledge[current_attributes])
    for edit in EDITS:
        gallery.update(EXAMPLE + edit)
        found = read_attributes(knowledge[current_attributes])
        assert found == read_attributes(rebuilt(knowledge)[current_attributes]), edit
        assert found != former, edit
        former = found
    assert knowledge[AttributeIndex] is index


@pytest.mark.parametrize("fewest_saved", [1, 2_000])
def test_an_event_that_names_a_new_item_leaves_the_snapshot_alone(gallery, monkeypatch, fewest_saved):
    monkeypatch.setattr("okm.attributes.index._FEWEST_SAVED", fewest_saved)
    gallery.refresh()
    before = gallery.workspace.knowledge[current_attributes]
    gallery.feedback("ann", item="unknown")
    assert gallery.workspace.knowledge[current_attributes] is before


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("The <b>Whale's</b> RETURN, 1999", {"whale", "return"}),
        ("Война и мир", {"война", "мир"}),
        ("宇宙戦艦", {"宇宙", "宙戦", "戦艦"}),
        ("हिन्दी फ़िल्म", {"हिन्दी", "फ़िल्म"}),
    ],
)
def test_a_description_counts_by_its_words_in_any_script(engine, text, words):
    engine.put("items", [{"id": "a", "description": text}])
    assert names(engine, "a") == words


def test_ids_addresses_and_times_are_no_attributes(engine):
    row = {"tmdb_id": 5, "poster": "https://example.org/a.jpg", "added": "2020-01-01", "studio": "Ghibli"}
    engine.put("items", [{"id": "a", **row}])
    assert names(engine, "a") == {"Ghibli"}


def test_an_inferred_fact_counts_unless_it_draws_on_people(gallery, load):
    gallery.feedback("ann", item="seed")
    load(
        "rdf",
        """
        :Japanese a owl:Class ; owl:equivalentClass [ a owl:Restriction ; owl:onProperty :maker ;
            owl:someValuesFrom [ a owl:Restriction ; owl:onProperty :school ; owl:hasValue :ukiyo ] ] .
        :favourite rdfs:range :Beloved . user:ann :favourite item:seed .
        item:seed :lentBy user:ann , :annsAlias . :annsAlias owl:sameAs user:ann ; :livesIn :Paris .
        :p1 :admiredBy user:ann .
        """,
    )
    assert gallery.query(EXAMPLE + "ASK { item:seed a :Beloved }")
    found = names(gallery, "seed")
    assert "Japanese" in found
    assert not found & {"Beloved", "ann", "annsAlias", "Paris"}


@pytest.mark.on_disk
@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT ?item WHERE { ?item okm:title ?title }", "must SELECT"),
        ("SELECT ?item ?value WHERE { ?e okm:content ?item ; okm:user/okm:id ?value }", "about people"),
    ],
)
def test_a_faulty_path_is_refused_by_its_name(engine, write, query, message):
    write("data/queries/paths/odd.rq", query)
    with pytest.raises(okm.OkmError, match=f"queries/paths/odd.rq: .*{message}"):
        engine.set("weight.odd", 0)


def test_a_saved_index_is_used_for_the_items_that_are_still_the_same(gallery, monkeypatch):
    monkeypatch.setattr("okm.attributes.index._FEWEST_SAVED", 1)
    gallery.update(EXAMPLE + "INSERT DATA { item:a :height 3 . item:b :height 4 . item:c :height 5 }")
    first = rebuilt(gallery.workspace.knowledge)
    first[current_attributes]
    gallery.update(EXAMPLE + 'INSERT DATA { item:b okm:title "Kanagawa again" }')
    second = rebuilt(gallery.workspace.knowledge)
    second.cache = first.cache
    assert second[AttributeIndex]._pending == {"https://w3id.org/okm/data/item/b"}
    expected = read_attributes(rebuilt(gallery.workspace.knowledge)[current_attributes])
    assert read_attributes(second[current_attributes]) == expected
