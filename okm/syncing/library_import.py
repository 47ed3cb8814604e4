"""Stores a media server's library, accounts and usage as one import, through the importers of tables."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from okm.importers.import_batch import ImportBatch
from okm.importers.media.works import flagged_age
from okm.importers.report import ImportOptions, Report
from okm.importers.tables import events, items
from okm.ingest import imports
from okm.ingest.mirroring import withdraw
from okm.ingest.retention import cutoff
from okm.knowledge.accounts import Accounts
from okm.knowledge.arrays import NONE
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.classification import AgeRatings
from okm.knowledge.people import People
from okm.model import Progress
from okm.rdf.layout import CATALOGUE_STATED, LEARNED, PERSONAL_STATED, digest_iri, individual_iri
from okm.rdf.terms import Literal, Term
from okm.rdf.vocabulary import OKM, RDF, RDFS
from okm.syncing.library import CLEAN, EXPLICIT, Account, Library, Row, Usage
from okm.syncing.play_matching import Corrections, KnownPlays
from okm.tables import Table
from okm.tables.cells import FORBIDDEN_CHARACTER
from okm.workspace import Workspace

SYNCED_FROM, OWN_PLAYLISTS = OKM.iri + "syncedFrom", OKM.iri + "ownPlaylists"
_DIGEST, _MAY_NOT_SEE = OKM.iri + "syncDigest", OKM.iri + "mayNotSee"
# A sync with this many changes is made on a copy of the store while requests go on, and can be undone.
_BULK_CHANGES = 1_000
_PART_ROWS = 10_000


@dataclass
class _AccountChange:
    iri: str
    account: Account | None
    """None for an account that this sync has not read."""
    user: str
    hidden: set[str] | None
    """The ids that it may not see, or None if what is stored of it still holds."""
    usage: list[Usage] = field(default_factory=list)
    """Those that the history does not agree with."""


def account_iri(knowledge: Knowledge, server: str, account: Account) -> str:
    return digest_iri("account", server, knowledge.pseudonym(account.id))


class LibraryImport:
    def __init__(self, workspace: Workspace, server: str, url: str, library: Library, listed: set[str]) -> None:
        """`listed` are the ids of the server's items that okm has and has not withdrawn."""
        self._workspace, self._server, self._url, self._library, self._listed = workspace, server, url, library, listed
        self._oldest = cutoff(workspace.settings)
        with workspace.turn() as knowledge:
            stored = [account for account in knowledge[Accounts].all if account.server == server]
            self._stored_users = {account.iri: knowledge[People].by_iri[account.user].id for account in stored}
            self._read = {account_iri(knowledge, server, account): account for account in library.accounts}
            self._hidden: dict[str, set[str]] = defaultdict(set)
            ids = knowledge[Catalogue].ids
            for iri, _, item in knowledge.view("hidden-items").iter_rows():
                self._hidden[iri].add(ids[knowledge.items.get(item)])
        self.users: dict[str, str] = {}
        """The user of each account that was read, by the account's id. `store` fills it in."""

    def has_new_accounts(self) -> bool:
        return not self._read.keys() <= self._stored_users.keys()

    def missing(self) -> set[str]:
        """The ids that the listing lacks, though it had them last time."""
        if self._library.is_whole:
            return self._listed - self._library.ids
        seen_before = (self._listed - self._hidden[iri] for iri in self._read if iri in self._stored_users)
        return set[str]().union(*seen_before) - self._library.ids

    def deleted(self, missing: set[str]) -> set[str]:
        """Those of the missing ids that are gone for everyone. One account may only have lost its access to them."""
        if self._library.is_whole:
            return missing
        others = [self._hidden[iri] for iri in self._stored_users if iri not in self._read]
        of_admins = (missing - self._hidden[iri] for iri, account in self._read.items() if account.is_admin)
        return missing.intersection(*others).union(*of_admins)

    def store(self, deleted: set[str], names: Mapping[str, str], progress: Progress) -> Report:
        """`names` gives the okm user of some accounts, by their names in lower case."""
        changes = self._account_changes(deleted, names)
        size = len(self._library.changed) + len(deleted)
        size += sum(len(change.usage) + len(change.hidden or ()) for change in changes)
        if not (size or changes):
            return Report("sync")

        def read(batch: ImportBatch) -> None:
            batch.report.files.append(self._url)
            about: dict[str, list[Term]] = {RDF.type: [OKM.iri + "MediaServer"], RDFS.label: [Literal(self._url)]}
            batch.describe(self._server, CATALOGUE_STATED, about, replaces=[RDFS.label])
            self._add_items(batch)
            withdraw(batch, _iris(batch, deleted & batch.knowledge[Catalogue].by_id.keys()))
            corrections = Corrections()
            for change in changes:
                self._add_account(batch, change)
                known = KnownPlays(batch.knowledge, change.user, _items_of(change.usage))
                for usage in change.usage:
                    known.correct(usage, corrections, self._oldest)
            add_corrections(batch, self._url, corrections)

        options = ImportOptions(progress=progress)
        with imports.without_collection():
            return imports.run(self._workspace, "sync", options, read, bulk=size >= _BULK_CHANGES)

    def _account_changes(self, deleted: set[str], names: Mapping[str, str]) -> list[_AccountChange]:
        library, changes = self._library, []
        listed = (self._listed | library.ids) - deleted
        for iri, account in self._read.items():
            with self._workspace.turn() as knowledge:
                user = names.get(account.name.casefold()) or self._stored_users.get(iri)
                user = self.users[account.id] = user or namesake(knowledge, account.name)
                is_stored = self._stored_users.get(iri) == knowledge.pseudonym(user)
                known = KnownPlays(knowledge, user)
            # A withdrawn item stays hidden, in case an import brings it back.
            hidden = (listed | self._hidden[iri]) - account.visible
            change = _AccountChange(iri, account, user, None if is_stored and hidden == self._hidden[iri] else hidden)
            forgotten = account.visible.intersection(known.judged_items()) - {usage.item for usage in account.usage}
            for usage in [*account.usage, *map(Usage, sorted(forgotten))]:
                known.correct(usage, corrections := Corrections(), self._oldest)
                if corrections:
                    change.usage.append(usage)
            if change.usage or change.hidden is not None:
                changes.append(change)
        if new := library.ids - self._listed:
            # Until an account is read again, nobody knows whether it may see the new items.
            unread = [(iri, user) for iri, user in self._stored_users.items() if iri not in self._read]
            changes += [_AccountChange(iri, None, user, self._hidden[iri] | new) for iri, user in unread]
        return changes

    def _add_items(self, batch: ImportBatch) -> None:
        changed, catalogue = self._library.changed, batch.knowledge[Catalogue]
        if any(row["community_score"] for row, _ in changed):
            batch.field("descriptor", "community_score", "community_score", numeric=True)
        total = len(changed)
        while changed:
            if len(changed) < total:
                batch.advance("storing the library", 0.6 * (1 - len(changed) / total))
                batch.store_part()
            part, changed[:_PART_ROWS] = changed[:_PART_ROWS], []
            rows = [_importable(batch, row) for row, _ in part]
            for row in rows:
                # An item cannot move, so one that the user has imported into another service stays there.
                if row["id"] in catalogue.by_id and catalogue.service[catalogue.by_id[row["id"]]] != NONE:
                    row["service"] = None
            known = [*items.UNDERSTOOD, *batch.keys("descriptor")]
            items.add(batch, Table.from_records(self._url, rows, known=known))
            for row, digest in part:
                facts: dict[str, list[Term]] = {SYNCED_FROM: [self._server], _DIGEST: [Literal(digest)]}
                batch.describe(batch.item(row["id"]), CATALOGUE_STATED, facts, replaces=(SYNCED_FROM, _DIGEST))

    def _add_account(self, batch: ImportBatch, change: _AccountChange) -> None:
        if change.hidden is None:
            return
        facts: dict[str, list[Any]] = {_MAY_NOT_SEE: _iris(batch, change.hidden)}
        if change.account:
            facts |= {
                RDF.type: [OKM.iri + "Account"],
                OKM.user: [batch.individual("user", change.user)],
                OKM.iri + "accountId": [Literal(batch.knowledge.pseudonym(change.account.id))],
                SYNCED_FROM: [self._server],
            }
        batch.describe(change.iri, PERSONAL_STATED, facts, replaces=list(facts))


def add_corrections(batch: ImportBatch, name: str, corrections: Corrections) -> None:
    for iri, item in corrections.moved.items():
        batch.describe(iri, PERSONAL_STATED, {OKM.content: [batch.item(item)]}, replaces=[OKM.content])
    batch.change.deleted.update(corrections.deleted)
    batch.change.system_remove.update(batch.knowledge.reader.about(corrections.deleted, LEARNED))
    if corrections.rows:
        events.add(batch, Table.from_records(name, corrections.rows, known=events.UNDERSTOOD))


def _items_of(usage: list[Usage]) -> list[str]:
    return [id for one in usage for id in (one.item, one.song) if id]


def _iris(batch: ImportBatch, ids: Collection[str]) -> list[str]:
    """The items' IRIs, without counting the items in the import's report."""
    by_id, iris = batch.knowledge[Catalogue].by_id, batch.knowledge.items.keys
    return [iris[by_id[id]] if id in by_id else individual_iri("item", id) for id in sorted(ids)]


def namesake(knowledge: Knowledge, name: str) -> str:
    """The user with an account's name. Kit must be the okm user kit, whose age is known, and not a new user."""
    people = knowledge[People].by_id
    alike = [id for id in (name, name.lower(), name.title()) if id in people]
    return next(iter(alike or [id for id in sorted(people) if id.casefold() == name.casefold()]), name)


def _importable(batch: ImportBatch, row: Row) -> Row:
    """Files' tags hold all kinds of things, and one odd tag must not stop a whole library."""
    mark = row["min_age"]
    if mark in (EXPLICIT, CLEAN):
        row["min_age"] = flagged_age(batch, mark == EXPLICIT)
    elif mark:
        row["min_age"] = _age(batch.kept(AgeRatings), mark)
    for column, cell in row.items():
        if isinstance(cell, str):
            row[column] = FORBIDDEN_CHARACTER.sub(" ", cell)
        elif isinstance(cell, list):
            row[column] = [FORBIDDEN_CHARACTER.sub(" ", str(text)) for text in cell if text] or None
    return row


def _age(ratings: AgeRatings, mark: str) -> int | None:
    """Jellyfin may write a country or "Rated" before the mark, as in US:PG-13, GB-PG and Rated R."""
    bare = mark.removeprefix("Rated ").rpartition(":")[2].strip()
    marks = (mark, bare, bare[3:] if bare[2:3] == "-" else "")
    return next((age for one in marks if one and (age := ratings.age("", one)) is not None), None)
