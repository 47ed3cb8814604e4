"""The preferences table: how much a user likes a service, an item or a descriptor, and when."""

from pathlib import Path

from okm.importers import Importer, similar_names
from okm.importers.import_batch import ImportBatch
from okm.importers.tables import prefixed_columns, table_columns, unknown_items
from okm.importers.tables.column_mapping import USER_ALIASES
from okm.knowledge.private_values import PrivateValues
from okm.rdf.layout import PERSONAL_STATED, digest_iri
from okm.rdf.terms import NUMBERS
from okm.rdf.vocabulary import OKM, RDF
from okm.tables import SUFFIXES, Table

UNDERSTOOD = ("user", "group", "field", "value", "weight")


def read(batch: ImportBatch, path: Path) -> None:
    table = table_columns.open_table(batch, path, UNDERSTOOD, USER_ALIASES, "context")
    add(batch, prefixed_columns.take_users(batch, table, batch.options.user))


def add(batch: ImportBatch, table: Table) -> None:
    if not batch.options.user:
        table_columns.require(table, "user", "group")
    table_columns.require(table, "weight")
    users, groups = table_columns.optional_ids(table, "user"), table_columns.optional_ids(table, "group")
    fields, values = table_columns.required_ids(table, "field"), table_columns.required_ids(table, "value")
    weights, lists = table_columns.numerals(table, "weight"), table.lists("value")
    conditions = table_columns.field_columns(
        batch, table, table_columns.others(table, UNDERSTOOD), "context", "condition", sets=True
    )
    unknown: dict[str, int] = {}
    for row, key in enumerate(" ".join(field.split()).lower() for field in fields):
        user, group = users[row] or (None if groups[row] else batch.options.user), groups[row]
        if not (user or group):
            raise table.refuse(row, "it names neither a user nor a group")
        holder = batch.individual("user", user) if user else batch.individual("group", group or "")
        if key in ("service", "item"):
            targets = [batch.item(values[row]) if key == "item" else batch.individual(key, values[row])]
        else:
            if not batch.find_field("descriptor", key):
                batch.report.note(f"{table.place(row)}: no item has a field {key!r} yet")
            field = batch.field("descriptor", key, fields[row])
            if field.range in NUMBERS:
                raise table.refuse(row, f"{key} holds numbers, and a preference needs a descriptor; use a filter")
            # The text is the user's own. It joins the public catalogue only once an item has it too.
            targets = [batch.value(field, text, public=False) for text in lists[row] or [values[row]]]
        condition = batch.context_set(OKM.Condition, table_columns.row_facts(conditions, row))
        is_new = any(OKM.id in said.facts for said in map(batch.change.descriptions.get, targets) if said)
        # One that only preferences name is reported alike, so that the note says nothing about other users.
        if is_new or not batch.knowledge[PrivateValues].descriptors.isdisjoint(targets):
            unknown.setdefault(f"{key} {values[row]!r}", row)
        for target in targets:
            iri = digest_iri("preference", holder, target, condition or "")
            facts = {
                RDF.type: (OKM.Preference,),
                OKM.heldBy: (holder,),
                OKM.about: (target,),
                OKM.when: (condition,) if condition else (),
                OKM.weight: weights[row],
            }
            batch.describe(iri, PERSONAL_STATED, facts, table.place, row, [OKM.weight])
            batch.count(iri, "preferences")
    items = (value for field, value in zip(fields, values, strict=True) if field.strip().lower() == "item")
    unknown_items.mark_unlisted(batch, dict.fromkeys(batch.options.prefix + id for id in items), live=True)
    if unknown:
        (what, row), more = next(iter(unknown.items())), f" (and {len(unknown) - 1:,} more)" * (len(unknown) > 1)
        batch.report.note(f"{table.place(row)}: the catalogue had no {what}{more}, so it is new; check the spelling")


IMPORTER = Importer(read, SUFFIXES, similar_names.note, recursive=True)
