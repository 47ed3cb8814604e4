"""Writes the reference pages that follow from the code: python -m tests.docs.reference"""

import ast
import inspect
import re
from itertools import groupby, pairwise
from pathlib import Path

import rdflib
from msgspec.structs import fields
from rdflib.namespace import OWL, RDF, RDFS, SKOS
from typer.main import get_command

import okm
from okm.cli.app import app
from okm.engine import Engine
from okm.rdf.vocabulary import BASE, PREFIXES, short
from okm.settings import Settings
from okm.syncing.sync_settings import AccountSettings, SyncSettings
from okm.web import create_app
from okm.web.access import roles_of
from okm.web.server_settings import ServerSettings

ROOT = Path(__file__).parents[2]
COMMAND = "python -m tests.docs.reference"


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(one_line(cell).replace("|", "\\|") for cell in line) + " |" for line in lines)


def one_line(text):
    return " ".join((text or "").split())


def commands(_engine):
    yield "# Commands"
    yield (
        "`okm COMMAND --help` prints the same text. A command works on the workspace that `--data FOLDER` names, or "
        "else on `$OKM_DATA`, or else on `./okm-data`. With `--json` it prints JSON. An option marked `...` may be "
        "repeated. The exit status is 0 for success, 1 for a refusal and 2 for wrong usage."
    )
    yield from _command("okm", get_command(app))


def _command(name, command):
    subcommands = getattr(command, "commands", {})
    context, usage, rows = command.context_class(command), name + " COMMAND" * bool(subcommands), []
    for parameter in command.params:
        written, meaning = parameter.get_help_record(context)
        # Typer writes a Python type, such as <list[str]>, where the parameter has no name for its value.
        if parameter.param_type_name == "argument":
            written = re.sub(r"[][]| <[^|]*>", "", written)
            written = written.partition("<")[2].rstrip(">") or written.upper()
            usage += f" {written}" if parameter.required else f" [{written}]"
        else:
            written = re.sub(r"<[^|]*>", parameter.name.upper(), written) + "..." * parameter.multiple
            usage += f" {written}" if parameter.required else ""
        if written == "--json":
            usage += " [--json]"
        elif parameter.name != "data":
            rows.append([f"`{written}`", meaning.replace("[required]", "")])
    yield f"{'###' if name.count(' ') > 1 else '##'} {name}"
    yield f"`{usage}`"
    yield one_line(command.help)
    if rows:
        yield table(["Argument or option", "Meaning"], rows)
    for word, subcommand in sorted(subcommands.items()):
        yield from _command(f"{name} {word}", subcommand)


def routes(engine):
    yield "# Routes"
    yield (
        "[The REST API](api.md) explains how to send parameters and read errors, and [the endpoint](endpoint.md) "
        "covers `/sparql` and `/graphs`. A running server gives each parameter's type at `/docs`. Parameters in bold "
        "are required. An admin token may call every route, and the last column lists the other "
        "[roles](server.md#tokens) that may."
    )
    server = create_app(engine)
    rules = [rule for rule in server.url_map.iter_rules() if hasattr(server.view_functions[rule.endpoint], "operation")]
    for group, members in groupby(rules, key=lambda rule: rule.endpoint.partition(".")[0]):
        yield f"## {group.capitalize()}"
        rows = [_route(rule, server.view_functions[rule.endpoint]) for rule in members]
        yield table(["Route", "What it does", "Parameters", "Roles"], rows)


def _route(rule, view):
    names = [
        f"**`{f.encode_name}`**" if f.required else f"`{f.encode_name}`" for f in fields(view.operation.parameters)
    ]
    if view.operation.body is not None:
        names.append("a file as the body" if view.operation.body is bytes else "a JSON body")
    roles = dict.fromkeys(role for role in roles_of(view) or ["no token needed"] if role != "admin")
    methods = "|".join(sorted(rule.methods - {"HEAD", "OPTIONS"}))
    return [f"`{methods} {rule.rule}`", inspect.getdoc(view), ", ".join(names), ", ".join(roles)]


def python(_engine):
    yield "# The Python API"
    yield (
        "`okm.open(folder)` returns an `Engine`, which you close or use in a `with` block. `okm.open(None)` keeps "
        "everything in memory, and `store=` takes [a server's URL](deployment.md) or [an rdflib Dataset](graph.md). "
        "[Requests](recommending.md#options) lists the `options` of a request. Every refusal is an `okm.OkmError`. "
        "[`okm.connect`](clients.md#python) gives the serving methods of an okm that runs as a server."
    )
    rows = []
    for name, member in vars(Engine).items():
        if inspect.isfunction(member) and member.__doc__ and not name.startswith("_"):
            arguments = ast.parse(inspect.cleandoc("\n" + inspect.getsource(member))).body[0].args
            for argument in ast.walk(arguments):
                argument.annotation = None
            signature = re.sub(r"^self(, )?", "", ast.unparse(arguments))
            rows.append([f"`engine.{name}({signature})`", member.__doc__])
    yield table(["Method", "What it does"], rows)


def settings(engine):
    yield "# Settings"
    yield "Settings of the installation are in a file. Those that steer learning and ranking are stored in the graph."
    yield "## okm.toml"
    yield "Create this file in the workspace folder. okm reads it when it opens the workspace, so restart a server."
    yield table(["Key", "Default", "Meaning"], _documented_fields(Settings))
    yield "## The server"
    yield "These keys go in the `[server]` table of `okm.toml`."
    yield table(["Key", "Default", "Meaning"], _documented_fields(ServerSettings))
    yield "## Syncs"
    yield "Each [media server](media-servers.md) has a table of its own in `okm.toml`, named `[sync.NAME]`."
    yield table(
        ["Key", "Default", "Meaning"], [*_documented_fields(SyncSettings), *_documented_fields(AccountSettings)]
    )
    yield "## Learning and ranking"
    yield (
        "Change one with `okm settings KEY VALUE` or `engine.set(key, value)`. The value `default`, or `None` in "
        "Python, resets it. A change applies at once, and to past events too. A `reward.` setting is what an event of "
        "that kind counts for. `weight.FIELD` is the weight of a descriptor field, and starts at 0.25 for a column of "
        "your own. `blend.NAME` adds [a method of your own](../extending.md) to the default ranking. "
        "`repeats.SERVICE` is `true` or `false`, and says whether a service [allows repeats](policies.md#repeats)."
    )
    rows = [[f"`{key}`", f"{each.default:g}", each.meaning] for key, each in sorted(engine.settings().items())]
    yield table(["Key", "Default", "Meaning"], rows)


def _documented_fields(cls):
    """Each field with its default as TOML, and the docstring that follows it."""
    body = ast.parse(inspect.getsource(cls)).body[0].body
    defaults = {name: parameter.default for name, parameter in inspect.signature(cls).parameters.items()}
    defaults = {name: value for name, value in defaults.items() if isinstance(value, str | int | float)}
    for field, following in pairwise(body):
        if isinstance(field, ast.AnnAssign):
            name, default = field.target.id, defaults.get(field.target.id)
            assert isinstance(following, ast.Expr), f"give {cls.__name__}.{name} a docstring"
            shown = f'"{default}"' if isinstance(default, str) else str(default).lower().removesuffix(".0")
            yield [f"`{name}`", "none" if default in (None, "", ()) else f"`{shown}`", following.value.value]


def terms(_engine):
    yield "# Ontology terms"
    yield (
        "These are the classes and properties that okm ships, by their file in `ontology/`. [The graph](graph.md) "
        f"shows how they fit together. The prefix `okm:` stands for `{PREFIXES['okm']}`. The prefixes `context:`, "
        f"`descriptor:`, `profile:` and `category:` stand for `{BASE}context/` and so on."
    )
    files = {file.stem: file for file in sorted((ROOT / "ontology").glob("*.ttl")) if file.stem != "alignments"}
    properties = (OWL.ObjectProperty, OWL.DatatypeProperty, OWL.AnnotationProperty)
    for name in dict.fromkeys(["okm", "context", "descriptors", "services", *files]):
        graph = rdflib.Graph().parse(files[name])
        tables = [
            *_terms(graph, [OWL.Class], "Class", {"Subclass of": RDFS.subClassOf}),
            *_terms(graph, properties, "Property", {"Domain": RDFS.domain, "Range": RDFS.range}),
        ]
        yield from [f"## {name}.ttl", *tables] if tables else []


def _terms(graph, kinds, heading, relations):
    def names(term, relation):
        return ", ".join(sorted(f"`{short(each)}`" for each in graph.objects(term, relation) if each.n3()[0] == "<"))

    found = sorted({term for kind in kinds for term in graph.subjects(RDF.type, kind) if term.startswith(BASE)})
    rows = [
        [f"`{short(term)}`", *(names(term, each) for each in relations.values()), graph.value(term, SKOS.definition)]
        for term in found
    ]
    return [table([heading, *relations, "Definition"], rows)] if rows else []


def pages(engine):
    """The text of each generated page, by its path. `engine` is an empty workspace."""
    note = f"<!-- Do not edit this page. Edit the source, and run: {COMMAND} -->"
    return {
        ROOT / f"docs/reference/{page.__name__}.md": "\n\n".join([note, *page(engine)]) + "\n"
        for page in (commands, routes, python, settings, terms)
    }


if __name__ == "__main__":
    with okm.open(None) as empty:
        for path, text in pages(empty).items():
            path.write_text(text, "utf-8")
