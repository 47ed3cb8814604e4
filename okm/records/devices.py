"""A user's devices. A device is a value of the context key `device`, so all who name it share its profile."""

from collections.abc import Sequence
from typing import NamedTuple

from okm.errors import InputError, nearest
from okm.importers.import_batch import ImportBatch
from okm.importers.report import ImportOptions
from okm.ingest import imports
from okm.knowledge.base import Knowledge
from okm.knowledge.fields import Fields, Values
from okm.knowledge.people import People
from okm.knowledge.stated_facts import stated
from okm.rdf.layout import PERSONAL_STATED, STATED
from okm.rdf.terms import Literal, Term, integer, text_of
from okm.rdf.vocabulary import Namespace
from okm.records import stored_rows
from okm.situation.sensing import check_ids
from okm.workspace import Workspace
from okm.writing.change import Change


class DEVICE(Namespace, prefix="okm"):
    outputModality: str
    playsFormat: str
    screenHeight: str
    screenWidth: str
    usesDevice: str


class Device(NamedTuple):
    """A device's capabilities. A field that is left empty restricts nothing."""

    name: str
    modalities: Sequence[str] = ()
    formats: Sequence[str] = ()
    width: int | None = None
    height: int | None = None


def devices_of(knowledge: Knowledge, user: str) -> list[Device]:
    person = knowledge[People].by_id.get(user)
    links = knowledge.reader.values_of([person.iri], DEVICE.usesDevice, STATED) if person else []
    return _devices(knowledge, [text_of(device) for _, device in links])


def _devices(knowledge: Knowledge, iris: list[str]) -> list[Device]:
    values = knowledge[Values]

    def device(iri: str, facts: dict[str, list[Term]]) -> Device:
        modalities, formats, widths, heights = (
            sorted(str(values.shown(value)) for value in facts.get(property, ()))
            for property in (DEVICE.outputModality, DEVICE.playsFormat, DEVICE.screenWidth, DEVICE.screenHeight)
        )
        width, height = (int(sizes[0]) if sizes else None for sizes in (widths, heights))
        return Device(values.name(iri), modalities, formats, width, height)

    return sorted((device(*found) for found in stated(knowledge, iris).items()), key=lambda one: one.name)


def put_device(workspace: Workspace, user: str, device: Device) -> None:
    """Give the user a device, or replace the profile of one that they have.

    If they do not have it yet, a profile that restricts nothing leaves the stored one as it is. A different one is
    refused while somebody else has the device.
    """
    check_ids("device", [device.name, *device.formats])
    if not device.name.strip() or "|" in device.name:
        raise InputError("a device needs a name with no | in it, such as phone")

    def read(batch: ImportBatch) -> None:
        fields, values = batch.knowledge[Fields].context, batch.knowledge[Values]
        known = values.names_of(fields["modality"].range)
        for name in set(device.modalities).difference(known):
            raise InputError(f"{name!r} is not a modality; {nearest(name, known)}")
        iri = batch.value(fields["device"], device.name.strip())
        profile: dict[str, list[Term]] = {
            DEVICE.outputModality: [values.iri(fields["modality"], name) for name in device.modalities],
            DEVICE.playsFormat: [Literal(format) for format in device.formats],
            DEVICE.screenWidth: [] if device.width is None else [integer(device.width)],
            DEVICE.screenHeight: [] if device.height is None else [integer(device.height)],
        }
        owner, reader = batch.individual("user", user), batch.knowledge.reader
        owners = {one for one, _ in reader.subjects_with(DEVICE.usesDevice, [iri], STATED)}
        stored = [_limits(one, known) for one in _devices(batch.knowledge, [iri])]
        limits = _limits(device, known)
        if owner not in owners and owners and any(limits) and limits not in stored:
            raise InputError(
                f"somebody else has a device named {device.name.strip()!r}, with another profile; "
                "choose another name, or give the name alone to share that device"
            )
        if owner in owners or any(limits) or not (owners or any(map(any, stored))):
            batch.describe(iri, PERSONAL_STATED, profile, replaces=list(profile))
        batch.change.asserted.add((owner, DEVICE.usesDevice, iri, PERSONAL_STATED))
        batch.change.message = "put a device"

    imports.run(workspace, "devices", ImportOptions(), read, bulk=False)


def _limits(device: Device, modalities: Sequence[str]) -> tuple[object, ...]:
    """What a profile restricts. To allow every modality restricts nothing."""
    own = set(device.modalities)
    return set() if own.issuperset(modalities) else own, set(device.formats), device.width, device.height


def remove_device(workspace: Workspace, user: str, name: str) -> None:
    """Take the device from the user. Its profile stays, since past events and other users may name it."""
    with workspace.turn(writes=True) as knowledge:
        iri, device = (
            stored_rows.user_iri(knowledge, user),
            knowledge[Values].iri(knowledge[Fields].context["device"], name),
        )
        links = {quad for quad in knowledge.reader.about([iri] if iri else [], STATED) if quad[1] == DEVICE.usesDevice}
        workspace.gate.write(Change("remove a device", retracted={quad for quad in links if quad[2] == device}))
