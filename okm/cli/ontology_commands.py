"""okm ontology and okm reason."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from okm.cli.app import DataOption, JsonOption, app, opened
from okm.cli.output import say, say_json, say_table, situation_text, warn
from okm.errors import InputError, ReasoningError, listed

if TYPE_CHECKING:
    from okm.editing.impact import Impact
    from okm.editing.review import Review

ontology = typer.Typer(help="Edit the ontology and its rules in Protégé.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(ontology, name="ontology")

OntologyFile = Annotated[Path, typer.Argument(help="In RDF/XML, Turtle, OWL/XML, functional or Manchester syntax.")]
Add = Annotated[bool, typer.Option("--add", help="The file holds additions, not the whole ontology.")]
Users = Annotated[int, typer.Option(metavar="N", help="Compare the answers of at most so many users.")]
Timeout = Annotated[float, typer.Option(metavar="SECONDS", help="The time limit of each call on HermiT.")]

_SHOWN_AFTER_WRITING, _USERS_SHOWN, _RESULTS_SHOWN = 40, 10, 5


class OntologyFormat(StrEnum):
    turtle = "turtle"
    rdfxml = "rdfxml"


@ontology.command()
def export(
    file: Annotated[Path | None, typer.Argument(help="[default: standard output]")] = None,
    format: Annotated[
        OntologyFormat | None, typer.Option(help="[default: rdfxml for .owl, .rdf, .xml; else turtle]")
    ] = None,
    individuals: Annotated[
        bool, typer.Option("--individuals", help="Also services, items, values and users. This is personal data.")
    ] = False,
    events: Annotated[bool, typer.Option("--events", help="Also the individuals and their past events.")] = False,
    data: DataOption = None,
) -> None:
    """Write the ontology and its rules as one file, which Protégé opens offline."""
    is_xml = file is not None and file.suffix.lower() in (".owl", ".rdf", ".xml")
    with opened(data) as engine:
        syntax = format or (OntologyFormat.rdfxml if is_xml else OntologyFormat.turtle)
        content = engine.export_ontology(syntax, individuals=individuals, events=events)
    if file:
        file.write_bytes(content)
        warn([f"edit {file} in Protégé, then see `okm ontology diff {file}`"])
    else:
        sys.stdout.buffer.write(content)


@ontology.command()
def diff(
    file: OntologyFile, add: Add = False, users: Users = 50, json: JsonOption = False, data: DataOption = None
) -> None:
    """Show what a file would change, axiom by axiom, and whose recommendations. It writes nothing."""
    with opened(data) as engine:
        review = engine.diff_ontology(file, add=add, users=users)
    _say_review(review, json, most=None)
    if review.refusal:
        raise InputError(f"apply would refuse {file}:\n{review.refusal}")


@ontology.command()
def apply(
    file: OntologyFile,
    add: Add = False,
    allow_removals: Annotated[
        bool, typer.Option("--allow-removals", help="Go on although axioms are removed or replaced.")
    ] = False,
    users: Users = 50,
    timeout: Timeout = 300,
    json: JsonOption = False,
    data: DataOption = None,
) -> None:
    """Check a file with the shapes and HermiT, then make it the ontology. Needs Java."""
    with opened(data) as engine:
        review = engine.apply_ontology(file, add=add, allow_removals=allow_removals, users=users, timeout=timeout)
    _say_review(review, json)


@ontology.command()
def versions(json: JsonOption = False, data: DataOption = None) -> None:
    """List the versions of the ontology. The last is the current one."""
    from okm.editing.axiom_text import axioms_among

    with opened(data) as engine:
        found = engine.ontology_versions()
    header = ("version", "time", "added", "removed", "by")
    rows = [(v.number, v.time, len(axioms_among(v.added)), len(axioms_among(v.removed)), v.message) for v in found]
    if json:
        say_json([dict(zip(header, row, strict=True)) for row in rows])
    else:
        say_table([header, *rows], "")


@ontology.command()
def rollback(
    version: Annotated[int | None, typer.Argument(help="[default: the one before the current one]")] = None,
    timeout: Timeout = 300,
    json: JsonOption = False,
    data: DataOption = None,
) -> None:
    """Return to an earlier version of the ontology. Events and other data stay."""
    with opened(data) as engine:
        review = engine.rollback_ontology(version, timeout=timeout)
    _say_review(review, json)


@app.command()
def reason(
    samples: Annotated[int, typer.Option(metavar="N", help="How many contexts to compare the rules on.")] = 50,
    timeout: Timeout = 300,
    json: JsonOption = False,
    data: DataOption = None,
) -> None:
    """Check and classify the ontology with HermiT, and compare it with the compiled rules. Needs Java."""
    with opened(data) as engine:
        audit = engine.reason(samples=samples, timeout=timeout)
    agreement = audit.agreement
    if json:
        say_json(audit.to_json())
    else:
        say(f"The ontology is consistent. HermiT's {audit.conclusions:,} conclusions are in the inferred graph.")
        if not agreement.disagreements:
            say(f"It agrees with the compiled rules on {agreement.contexts:,} contexts ({agreement.facts:,} facts).")
        _say_list("Not run on requests", audit.not_run)
        _say_list("Not given to HermiT", audit.left_out)
    faults = [f"nothing can ever be a {kind}; see its axioms in Protégé" for kind in audit.unsatisfiable]
    if faults or agreement.disagreements:
        raise ReasoningError(listed([*faults, *agreement.disagreements]))


def _say_review(review: "Review", json: bool, most: int | None = _SHOWN_AFTER_WRITING) -> None:
    if json:
        say_json(review.to_json())
        return
    if review.refusal and not review.changes:
        return
    changes = [*(f"- {axiom}" for axiom in review.removed), *(f"+ {axiom}" for axiom in review.added)]
    say(*changes[:most], *([f"... and {len(changes) - most:,} more"] if most and changes[most:] else []))
    say(f"{len(review.added):,} added, {len(review.removed):,} removed." if changes else "Nothing changes.")
    _say_list("Not run on requests", review.not_run)
    _say_list("Not given to HermiT", review.left_out)
    if review.impact:
        _say_impact(review.impact)
    if review.version:
        say("", f"Stored. The ontology is at version {review.version}; `okm ontology versions` lists them.")
    warn(review.notes)


def _say_list(heading: str, entries: list[str]) -> None:
    if entries:
        say("", f"{heading}:", *(f"  {entry}" for entry in entries))


def _say_impact(impact: "Impact") -> None:
    if impact.users:
        sampled = f", sampled from {impact.users:,}" if impact.asked < impact.users else ""
        if impact.shifts:
            least = "at least " if len(impact.shifts) < impact.asked else ""
            say("", f"Recommendations change for {least}{len(impact.shifts):,} of {impact.asked:,} users{sampled}.")
        else:
            say("", f"No change was found in the recommendations of {impact.asked:,} users{sampled}.")
        say(impact.compared)
    for shift in impact.shifts[:_USERS_SHOWN]:
        company = f", with {', '.join(shift.with_)}" if shift.with_ else ""
        say(f"  {shift.user or 'a visitor'} ({situation_text(shift.context) or 'now'}{company})")
        pairs = enumerate(zip(shift.before, shift.after, strict=False))
        start = next((place for place, (old, new) in pairs if old != new), min(len(shift.before), len(shift.after)))
        for label, results in (("before", shift.before), ("after ", shift.after)):
            say(f"    {label} from place {start + 1}: {', '.join(results[start:][:_RESULTS_SHOWN]) or 'nothing'}")
    if hidden := impact.shifts[_USERS_SHOWN:]:
        say(f"  ... and {len(hidden):,} more, which --json lists")
