"""The W3C's protocol and graph store tests, read from their manifests and sent to a real server.

The suite's third manifest, http-rdf-update, is prose, and the W3C has deprecated its tests in favour of these.
"""

import io
from contextlib import closing
from pathlib import Path
from urllib.parse import quote, urlsplit
from urllib.request import url2pathname

import pytest
import rdflib
from rdflib import RDF, RDFS, Namespace
from rdflib.compare import isomorphic
from rdflib.query import Result

from tests.conftest import SHARED
from tests.web.processes import ADMIN, Served

MF = Namespace("http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#")
HT = Namespace("http://www.w3.org/2011/http#")
CNT = Namespace("http://www.w3.org/2011/content#")
UT = Namespace("http://www.w3.org/2009/sparql/tests/test-update#")

SUITE = SHARED / "data" / "w3c-sparql11"
STATUSES = {"OK": "200", "Created": "201", "NoContent": "204", "NotFound": "404"}
# The name of each test that is expected to fail, with the reason.
EXEMPT: dict[str, str] = {}


def path_of(address):
    return Path(url2pathname(urlsplit(address).path))


def entries(path):
    manifest = rdflib.Graph().parse(path)
    for included in manifest.objects(None, MF.include):
        for other in manifest.items(included):
            yield from entries(path_of(other))
    # By type, since one test is described but missing from its manifest's list.
    for test in sorted(s for kind in (MF.ProtocolTest, MF.GraphStoreProtocolTest) for s in manifest[: RDF.type : kind]):
        marks = [pytest.mark.xfail(reason=EXEMPT[test.fragment], strict=True)] if test.fragment in EXEMPT else []
        yield pytest.param(manifest.resource(test), id=test.fragment, marks=marks)


TESTS = [test for path in sorted(SUITE.glob("*protocol/manifest.ttl")) for test in entries(path)]


@pytest.fixture(scope="module")
def server(shared, tmp_path_factory):
    with Served(tmp_path_factory.mktemp("w3c") / "data") as served:
        yield served


def send(server, method, path, body=None, headers=()):
    with closing(server.connect()) as connection:
        connection.request(method, path, body, {"Authorization": f"Bearer {ADMIN}", **dict(headers)})
        response = connection.getresponse()
        return response, response.read()


def headers_of(message):
    listed = message.value(HT.headers)
    return {str(h.value(HT.fieldName)): str(h.value(HT.fieldValue)) for h in (listed.items() if listed else ())}


def test_the_whole_suite_is_found(shared):
    assert len(TESTS) == 34 + 14


@pytest.mark.parametrize("test", TESTS)
def test_w3c(server, test):
    assert send(server, "POST", "/sparql", "DROP ALL", {"Content-Type": "application/sparql-update"})[0].status == 200
    for data in test[UT.graphData]:
        triples, name = path_of(data.value(UT.graph).identifier).read_bytes(), quote(data.value(RDFS.label), safe="")
        assert send(server, "PUT", f"/graphs?graph={name}", triples, {"Content-Type": "text/turtle"})[0].status == 201
    action, variables = test.value(MF.action), {}
    for request in action.value(HT.requests).items():
        path = str(request.value(HT.absolutePath))
        path = "/graphs" + path.removeprefix("/gsp") if path.startswith("/gsp") else path
        for variable, value in variables.items():
            path = path.replace(variable, value)
        body = request.value(HT.body)
        body = body and body.value(CNT.chars).encode(str(body.value(CNT.characterEncoding)))
        headers = {"Host": str(action.value(HT.connectionAuthority)), **headers_of(request)}
        response, content = send(server, str(request.value(HT.methodName)), path, body, headers)
        expected = request.value(HT.resp)
        check(expected, response, content)
        if variable := expected.value(MF.expectedLocation):
            variables[str(variable)] = response.headers["Location"]


def check(expected, response, content):
    names = [status.identifier.fragment for status in expected[MF.expectedStatus]]
    allowed = tuple(STATUSES.get(name) or name.removeprefix("StatusCode")[0] for name in names)
    assert str(response.status).startswith(allowed), content
    for name, value in headers_of(expected).items():
        assert response.headers[name] == value
    kind = response.headers.get_content_type()
    if body := expected.value(HT.body):
        wanted = rdflib.Graph().parse(data=str(body.value(CNT.chars)), format="turtle")
        assert isomorphic(rdflib.Graph().parse(data=content, format=kind), wanted)
    format = str(expected.value(MF.expectedFormat))
    if format == "RDF":
        rdflib.Graph().parse(data=content, format=kind)
    elif format in ("boolean", "tabular"):
        result = Result.parse(io.BytesIO(content), content_type=kind)
        assert result.type == {"boolean": "ASK", "tabular": "SELECT"}[format]
        if (truth := expected.value(MF.expectedBoolean)) is not None:
            assert result.askAnswer is truth.toPython()
