"""Reads and sets the numbers in the graph that steer learning and ranking."""

from typing import NamedTuple

from okm.attributes import field_weights
from okm.attributes.index import weighted_keys
from okm.errors import InputError, nearest
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Services, service_code
from okm.knowledge.fields import Parameters
from okm.rdf.layout import CATALOGUE_STATED, individual_iri
from okm.rdf.terms import Literal, Term, boolean, decimal
from okm.rdf.vocabulary import OKM, RDF
from okm.recommend import refitting
from okm.recommend.blend.joined_methods import PREFIX
from okm.recommend.methods.registry import method_names
from okm.workspace import Workspace
from okm.writing.change import Change, Description

_REPEATS = "repeats."


class RankingSetting(NamedTuple):
    value: float
    default: float
    meaning: str


def settings(knowledge: Knowledge) -> dict[str, RankingSetting]:
    return {
        key: RankingSetting(
            float(row["value"]), float(row["default"]), row["definition"] or "A descriptor field's weight."
        )
        for key, row in knowledge[Parameters].rows.items()
    }


def setting_change(knowledge: Knowledge, key: str, value: float | None) -> Change:
    """Build the change that sets a value.

    None restores the default, or lets a service's repeat policy be learned again.
    """
    rows = knowledge[Parameters].rows
    values: tuple[Term, ...]
    if value is not None:
        knowledge[Parameters].check(key, value)
    if key.startswith(_REPEATS):
        subject = knowledge[Services].iris[service_code(knowledge, key.removeprefix(_REPEATS))]
        property, values = OKM.allowsRepeats, () if value is None else (boolean(bool(value)),)
    elif key in rows:
        subject, property = rows[key]["term"], OKM.value
        values = _values(value)
    elif key.startswith(PREFIX) and key.removeprefix(PREFIX) in method_names(knowledge) and key != PREFIX + "blend":
        return _first_change(key, value, 0)
    elif key.startswith(field_weights.PREFIX) and key.removeprefix(field_weights.PREFIX) in weighted_keys(knowledge):
        return _first_change(key, value, 1)
    else:
        weights = [field_weights.PREFIX + each for each in weighted_keys(knowledge)] if key.startswith("weight") else []
        raise InputError(f"there is no setting {key!r}; {nearest(key, {*rows, *weights, _REPEATS + 'SERVICE'})}")
    return Change(f"set {key}", {subject: Description(CATALOGUE_STATED, {property: values}, replaces=[property])})


def _first_change(key: str, value: float | None, default: float) -> Change:
    """Declare a setting and set it.

    The weights of extensions, and of properties that are not columns, are declared on first use.
    """
    facts: dict[str, tuple[Term, ...]] = {
        RDF.type: (OKM.iri + "Setting",),
        OKM.settingKey: (Literal(key),),
        OKM.defaultValue: (decimal(default),),
        OKM.value: _values(value),
    }
    return Change(f"set {key}", {individual_iri("setting", key): Description(CATALOGUE_STATED, facts)})


def _values(value: float | None) -> tuple[Term, ...]:
    return () if value is None else (decimal(value),)


def change_setting(workspace: Workspace, key: str, value: float | None) -> None:
    with workspace.staged() as knowledge:
        workspace.gate.write(setting_change(knowledge, key, value))
        refitting.after_write(workspace, bulk=True)
