"""okm concepts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from okm.cli.app import DataOption, JsonOption, UserOption, app, opened, pairs
from okm.cli.output import say, say_json, say_table, value_text, warn

concepts = typer.Typer(no_args_is_help=True, help="Build and read the concept maps of --method concept-map.")
app.add_typer(concepts, name="concepts")

TextFilesArgument = Annotated[list[Path] | None, typer.Argument(help="Text files, or folders of them.")]
LimitOption = Annotated[int, typer.Option(min=1, help="How many concepts.")]


@concepts.command()
def build(
    corpus: Annotated[str, typer.Argument(help="catalogue, histories, text or personal.")] = "catalogue",
    paths: TextFilesArgument = None,
    user: UserOption = None,
    data: DataOption = None,
) -> None:
    """Learn a map from a corpus, prune it, and store it in the graph."""
    with opened(data) as engine:
        edges = engine.build_concept_map(corpus, *(paths or ()), user=user)
    query = "personal-concept-map --bind userId=ID" if corpus == "personal" else "concept-map"
    say(f"edges stored: {edges:,}; read them with `okm query {query}`")


@concepts.command()
def drop(
    corpus: Annotated[str, typer.Argument(help="catalogue, histories, text, personal or notes.")],
    user: UserOption = None,
    data: DataOption = None,
) -> None:
    """Remove a stored map, or the notes that users supplied."""
    with opened(data) as engine:
        say(f"{'notes' if corpus == 'notes' else 'edges'} removed: {engine.drop_concept_map(corpus, user=user):,}")


@concepts.command()
def note(
    user: Annotated[str, typer.Option(metavar="ID", help="The user.")],
    paths: TextFilesArgument = None,
    text: Annotated[list[str] | None, typer.Option(help="A text to add, instead of a file.")] = None,
    data: DataOption = None,
) -> None:
    """Add a user's own text to their personal map. The concepts that it names are kept, and the text is not."""
    if not paths and not text:
        raise typer.BadParameter("give a file, a folder or --text", param_hint="PATHS")
    with opened(data) as engine:
        found = engine.add_notes(user, *(text or ()), paths=paths or ())
    say(*(concept.name for concept in found))
    warn([] if found else ["the text names no known concept, so nothing was kept"])


@concepts.command()
def show(
    concept: Annotated[str, typer.Argument(help="A label, an abbreviation or an IRI.")],
    user: UserOption = None,
    limit: LimitOption = 20,
    json: JsonOption = False,
    data: DataOption = None,
) -> None:
    """List what goes with a concept: for everyone, or for one user."""
    with opened(data) as engine:
        _listed(engine.related_concepts(concept, user=user)[:limit], json, "no edge leaves this concept")


@concepts.command()
def predict(
    user: UserOption = None,
    rating: Annotated[
        list[str] | None, typer.Option(metavar="CONCEPT=NUMBER", help="A known rating, such as hiking=5.")
    ] = None,
    limit: LimitOption = 20,
    json: JsonOption = False,
    data: DataOption = None,
) -> None:
    """Predict ratings of further concepts, from a user's interests or from given ratings."""
    try:
        ratings = {name: float(value) for name, value in pairs(rating, "--rating").items()}
    except ValueError:
        raise typer.BadParameter("give each concept one number, as in hiking=5", param_hint="--rating") from None
    with opened(data) as engine:
        _listed(engine.predict_concepts(user, ratings=ratings)[:limit], json, "no edge leads to another concept")


@concepts.command()
def resolve(
    text: Annotated[str, typer.Argument(help="Any text.")], json: JsonOption = False, data: DataOption = None
) -> None:
    """Show which concepts the words of a text mean."""
    with opened(data) as engine:
        found = engine.resolve_concepts(text)
    if json:
        say_json([resolved.to_json() for resolved in found])
        return
    say_table(
        [(words, *(meant or ("(unclear)", " or ".join(one.iri for one in senses)))) for words, meant, senses in found],
        "",
    )
    warn([] if found else ["the text names no known concept"])


def _listed(rows: Sequence[Any], json: bool, why_empty: str) -> None:
    if json:
        say_json([row._asdict() for row in rows])
    elif rows:
        table = [rows[0]._fields, *rows]
        say_table([(name, *map(value_text, numbers), iri) for name, iri, *numbers in table], "")
    warn([] if rows else [why_empty])
