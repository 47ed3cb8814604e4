import re

import pytest

from tests import owlapi


def unmarked(export):
    """An export that does not say which version it is of, and so replaces the whole ontology."""
    return re.sub(rb', "okm export: [^"]*"', b"", export)


@pytest.fixture
def java():
    return owlapi.require("java")


@pytest.fixture
def no_java(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr("okm.java._JAVA_HOMES", [])
    monkeypatch.delenv("JAVA_HOME", raising=False)


@pytest.fixture
def edited(engine, write):
    """The exported ontology, with some text replaced and some Turtle added."""

    def save(more="", replace=(), **options):
        text = engine.export_ontology(**options).decode()
        for old, new in dict(replace).items():
            assert old in text
            text = text.replace(old, new)
        path = write("edited.ttl", more)
        path.write_text(f"{path.read_text('utf-8')}\n{text}", "utf-8")
        return path

    return save
