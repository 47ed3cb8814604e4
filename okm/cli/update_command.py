"""okm update."""

from typing import Annotated

import typer

from okm.cli.app import DataOption, JsonOption, app, opened
from okm.cli.output import say, say_json, warn


@app.command()
def update(
    sparql: Annotated[str, typer.Argument(help="A SPARQL update, or a file that holds one.")],
    json: JsonOption = False,
    data: DataOption = None,
) -> None:
    """Change stated facts with a SPARQL update. It is validated, and stored whole or not at all."""
    with opened(data) as engine:
        updated = engine.update(sparql)
    if json:
        return say_json(updated.to_json())
    warn(updated.notes)
    return say(f"triples removed: {updated.removed:,}; added: {updated.added:,}")
