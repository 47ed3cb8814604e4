"""okm text."""

from typing import Annotated

import typer

from okm.cli.app import DataOption, app, opened
from okm.cli.import_commands import progress_bar
from okm.cli.output import say

text = typer.Typer(
    help="Compare titles and descriptions by their meaning, with a sentence model.", no_args_is_help=True
)
app.add_typer(text, name="text")


@text.command()
def enable(
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FOLDER",
            help="An ONNX model on the Hugging Face hub, or in a folder.  [default: all-MiniLM-L6-v2, 90 MB]",
        ),
    ] = None,
    data: DataOption = None,
) -> None:
    """Fetch the model and embed every item. Later items are embedded as they come."""
    with opened(data) as engine, progress_bar() as progress:
        count = engine.enable_text(model, progress=progress)
        name = engine.text_model()
    say(f"The sentence model is {name}. It embedded {count:,} item{'s' * (count != 1)}.")


@text.command()
def disable(data: DataOption = None) -> None:
    """Remove the model's vectors. Texts still count by their words."""
    with opened(data) as engine:
        was_enabled = engine.disable_text()
    say("The sentence model is off, and its vectors are removed." if was_enabled else "No sentence model was enabled.")
