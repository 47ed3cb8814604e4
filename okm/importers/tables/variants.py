"""The variants table: one form of a content a row. A variant is known by its item and its address."""

from pathlib import Path

from okm.errors import InputError, nearest
from okm.importers import Importer, similar_names
from okm.importers.import_batch import ImportBatch
from okm.importers.media.works import MEDIA
from okm.importers.tables import local_variants, numeric_columns, prefixed_columns, table_columns
from okm.importers.tables.column_mapping import ITEM_ALIASES
from okm.knowledge.context_facts import column_values
from okm.rdf.layout import CATALOGUE_STATED, digest_iri
from okm.rdf.terms import Literal, Term, text_of
from okm.rdf.vocabulary import OKM, RDF
from okm.tables import SUFFIXES, Table

UNDERSTOOD = ("item", "modality", "url", "format", "kbps", "width", "height", "fps", "duration_seconds")


def read(batch: ImportBatch, path: Path) -> None:
    table = table_columns.open_table(batch, path, UNDERSTOOD, ITEM_ALIASES, "detail")
    add(
        batch,
        prefixed_columns.take_items(batch, table, batch.options.prefix),
        None if batch.options.uploaded else path.parent,
    )


def add(batch: ImportBatch, table: Table, folder: Path | None = None) -> None:
    """With the `folder` of the operator's own table, addresses may name files on this machine."""
    for column in table_columns.others(table, UNDERSTOOD):
        header = table.headers[column]
        remedy = f" (drop a column with --map '{header}=-')" if table.from_file else ""
        raise InputError(f"{table.name}: a variant has no {header!r}; {nearest(column, UNDERSTOOD)}{remedy}")
    items, urls = table_columns.required_ids(table, "item"), table_columns.required_ids(table, "url")
    table_columns.require(table, "modality")
    modality = batch.field("context", "modality", "modality")
    own = {
        "modality": (OKM.modality, column_values(table, "modality", modality, batch.values, batch.value)),
        "format": (OKM.format, table_columns.texts(table.texts("format"))),
        "kbps": (OKM.kbps, table_columns.numerals(table, "kbps")),
        "width": (OKM.width, table_columns.numerals(table, "width", whole=True)),
        "height": (OKM.height, table_columns.numerals(table, "height", whole=True)),
        "fps": (OKM.fps, table_columns.numerals(table, "fps")),
        "duration_seconds": (MEDIA.runningSeconds, numeric_columns.durations(table, "duration_seconds")),
    }
    cells = dict(found for column, found in own.items() if column in table.columns)
    lengths: dict[str, list[Term]] = {}
    for row, (id, url) in enumerate(zip(items, urls, strict=True)):
        facts = {property: column[row] for property, column in cells.items()}
        if folder and (file := local_variants.file_named(folder, url)):
            if not (found := local_variants.admitted(batch, folder, file, table.place(row))):
                continue
            url, facts = found.url, facts | found.facts
        elif folder and "://" not in url:
            batch.report.note(f"{table.name}: addresses with no scheme and no file behind them are kept as links")
        item, replaced = batch.item(id), set(facts)
        iri = digest_iri("variant", item, url)
        facts |= {RDF.type: (OKM.Variant,), OKM.variantOf: (item,), OKM.url: (Literal(url),)}
        batch.describe(iri, CATALOGUE_STATED, facts, table.place, row, replaced)
        batch.count(iri, "variants")
        if running := facts.get(MEDIA.runningSeconds):
            lengths.setdefault(item, []).extend(running)
    # An item that has no length of its own is as long as its longest form.
    for item in sorted(lengths.keys() - batch.stored_values(lengths, OKM.durationSeconds).keys()):
        described = batch.change.descriptions.get(item)
        if not (described and described.facts.get(OKM.durationSeconds)):
            longest = max(lengths[item], key=lambda seconds: float(text_of(seconds)))
            batch.describe(item, CATALOGUE_STATED, {OKM.durationSeconds: [longest]})


IMPORTER = Importer(read, SUFFIXES, similar_names.note, recursive=True)
