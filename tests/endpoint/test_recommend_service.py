import pytest

from okm import QueryError
from okm.demo import add_household
from okm.web import create_app
from tests.conftest import ids, rows

TIME = "2027-01-04T20:00:00Z"
QUERY = f"""SELECT ?id ?score ?rank ?why WHERE {{
  SERVICE okm:recommend {{
    [] okm:answersUser "ada" ; okm:limit 7 ; context:place place:home ; okm:time "{TIME}" ;
       okm:recommends ?item ; okm:scores ?score ; okm:ranksAt ?rank ; rdfs:comment ?why .
  }}
  ?item okm:id ?id .
}} ORDER BY ?rank"""


@pytest.fixture
def home(engine):
    add_household(engine)
    return engine


def test_it_gives_the_default_ranking(home):
    results = home.recommend_contents("ada", limit=7, context={"place": "home"}, time=TIME).results
    expected = [(one.id, one.score, rank, one.reasons[0].text) for rank, one in enumerate(results, 1)]
    assert [(id, float(score), int(rank), why) for id, score, rank, why in rows(home, QUERY)] == expected


def test_policies_hold_and_blocks_join(home):
    block = 'SERVICE SILENT <https://w3id.org/okm/ontology#recommend> {{ [] okm:answersUser {} ; okm:service service:TV ; okm:time "{}" ; okm:limit 99 ; okm:recommends ?item }}'  # noqa: E501
    both = block.format("user:ada", TIME) + block.format('"ben" ; okm:with "cleo"', TIME)
    ada, ben = (
        ids(home.recommend_contents(user, service="TV", time=TIME, limit=99, with_=company))
        for user, company in (("ada", []), ("ben", ["cleo"]))
    )
    found = {id for (id,) in rows(home, f"SELECT ?id {{ {both} ?item okm:id ?id }}")}
    assert found == set(ada) & set(ben) and 0 < len(found) < len(ada)


def test_an_empty_answer_gives_no_rows(engine):
    assert rows(engine, "SELECT * { SERVICE okm:recommend { [] okm:recommends ?item } }") == []


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ("[] okm:limt 5 ; okm:recommends ?i", "line 2: SERVICE okm:recommend: .* did you mean 'okm:limit'"),
        ("[] okm:limit 1001 ; okm:recommends ?i", "1,000 results in all"),
        ("[] okm:limit -1 ; okm:recommends ?i", "limit must be a whole number"),
        ('[] okm:limit "many" ; okm:recommends ?i', "takes a whole number"),
        ("[] okm:answersUser ?who ; okm:recommends ?i", "takes a value"),
        ('[] okm:answersUser "a", "b" ; okm:recommends ?i', "given twice"),
        ('[] okm:answersUser "a"', "gives nothing back"),
        ("[] okm:recommends ?i . ?i okm:id ?id", "one subject"),
        ("[] okm:recommends ?i FILTER (?i > 1)", "one subject"),
        ('[] okm:service "Nope" ; okm:recommends ?i', "no service 'Nope'"),
    ],
)
def test_a_faulty_block_is_named(engine, block, message):
    with pytest.raises(QueryError, match=message):
        engine.query(f"SELECT * {{\n SERVICE okm:recommend {{ {block} }} }}")


def test_no_other_service_is_allowed(engine):
    own = "SERVICE okm:recommend { [] okm:recommends ?item }"
    for query in (
        f"SELECT * {{ {own} SERVICE okm:other {{ ?s ?p ?o }} }}",
        f"PREFIX okm: <urn:elsewhere:> SELECT * {{ {own} }}",
    ):
        with pytest.raises(QueryError, match="SERVICE is not allowed"):
            engine.query(query)
    assert rows(engine, f"SELECT ?text {{ BIND ('{own}' AS ?text) }}") == [(own,)]


@pytest.mark.on_disk
def test_at_the_endpoint_it_is_for_the_admin(home):
    client = create_app(home).test_client()

    def post(role):
        headers = {"Authorization": f"Bearer {home.create_token(role)[0]}"}
        return client.post("/sparql", data={"query": QUERY}, headers=headers)

    assert [row["id"]["value"] for row in post("admin").json["results"]["bindings"]] == [
        id for id, *_ in rows(home, QUERY)
    ]
    assert post("sparql").status_code == 403
