import pytest

GALLERY = """
    :Exhibit a owl:Class ; rdfs:subClassOf okm:Content .
    :Print a owl:Class ; rdfs:subClassOf :Exhibit .
    :Woodcut a owl:Class ; rdfs:subClassOf :Print . :Etching a owl:Class ; rdfs:subClassOf :Print .
    :Coin a owl:Class ; rdfs:subClassOf :Exhibit .
    :maker rdfs:label "made by"@en , "geschaffen von"@de .
    :water a skos:Concept ; skos:prefLabel "water"@en .
    :c1 a skos:Concept ; skos:prefLabel "waves"@en , "Wellen"@de ; skos:broader :water .
    :c2 a skos:Concept ; skos:prefLabel "rivers"@en ; skos:broader :water .
    :c3 a skos:Concept ; skos:prefLabel "boats"@en ; skos:related :c1 .
    :c4 a skos:Concept ; skos:prefLabel "breakers"@en ; skos:exactMatch :c1 .
    :c5 a skos:Concept ; skos:prefLabel "kings"@en .
    :p1 rdfs:label "Hokusai"@en ; :school :ukiyo . :p2 rdfs:label "Hiroshige"@en ; :school :ukiyo .
    :p3 rdfs:label "Royal Mint"@en . :alias owl:sameAs :p1 . :ukiyo rdfs:label "Ukiyo-e" .
    :twin :maker :p1 .
    item:seed a :Woodcut ; okm:id "seed" ; okm:title "Kanagawa" ; :maker :p1 ; :shows :c1 .
    item:a a :Coin ; okm:id "a-control" ; :maker :p3 ; :shows :c5 .
    item:b a :Coin ; okm:id "maker" ; :maker :p1 ; :shows :c5 .
    item:c a :Coin ; okm:id "school" ; :maker :p2 ; :shows :c5 .
    item:d a :Coin ; okm:id "alias" ; :maker :alias ; :shows :c5 .
    item:e a :Coin ; okm:id "sibling" ; :maker :p3 ; :shows :c2 .
    item:f a :Coin ; okm:id "parent" ; :maker :p3 ; :shows :water .
    item:g a :Coin ; okm:id "related" ; :maker :p3 ; :shows :c3 .
    item:h a :Coin ; okm:id "match" ; :maker :p3 ; :shows :c4 .
    item:i a :Woodcut ; okm:id "class" ; :maker :p3 ; :shows :c5 .
    item:j a :Etching ; okm:id "sibling-class" ; :maker :p3 ; :shows :c5 .
    item:k a :Coin ; okm:id "link" ; :maker :p3 ; :shows :c5 ; :copyOf item:seed .
    item:l a :Coin ; okm:id "twin" ; :shows :c5 ; owl:sameAs :twin .
"""


@pytest.fixture
def gallery(engine, load):
    """Each item but the control is linked to `seed` in one way, which its id names."""
    load("rdf", GALLERY)
    return engine
