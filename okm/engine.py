"""The Python API. Each method hands its work to the package of its feature."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from okm import answering, summaries
from okm.assets import Assets, read_text
from okm.auth import tokens
from okm.auth.logins import Logins
from okm.delivery import preparing
from okm.delivery.deliverer import Deliverer, deliverer
from okm.endpoint import queries, updates
from okm.endpoint.unused_terms import unused_terms
from okm.errors import InputError
from okm.evaluation.design import Design, DesignArguments
from okm.experiments import lifecycle, outcomes
from okm.explanation_model import TracedFact
from okm.home import page, pins
from okm.importers import rdf
from okm.importers.report import ImportArguments, ImportOptions, Report
from okm.ingest import imports, recording, text_vectors, undo
from okm.ingest.row_faults import unreadable_events
from okm.model import (
    Answer,
    Context,
    Delivery,
    Home,
    Item,
    Options,
    Page,
    PlaylistOptions,
    Progress,
    RequestParams,
    Result,
    Row,
    Step,
    StoredContext,
    Time,
    Token,
)
from okm.operations import backups, ranking_settings, refreshing
from okm.operations.health import Health, health
from okm.operations.overview import overview
from okm.playlists import playlist
from okm.playlists.player import Player
from okm.playlists.playlist import Playlist
from okm.playlists.session import Session
from okm.playlists.source_tables import items_in
from okm.privacy import user_data
from okm.querying.query_limits import Limits
from okm.recommend import refitting
from okm.recommend.answer_rdf import as_rdf
from okm.recommend.arms import Experiments
from okm.recommend.blend.path_weights import PathWeight, path_weights
from okm.recommend.blend.stored import Fit, stored_fit
from okm.recommend.methods.concept_map import stored_maps
from okm.recommend.methods.concept_map.documents import documents
from okm.recommend.methods.mmedia2u import least_squares
from okm.recommend.methods.okm.plain_query import plain_query
from okm.recommend.methods.registry import DEFAULT_METHOD, method_names
from okm.recommend.provenance import Provenance
from okm.recommend.request import resolved
from okm.recommend.warming import warm_up
from okm.records import changes, devices, stored_rows
from okm.records.devices import Device
from okm.records.directory import Directory
from okm.records.learned_profile import LearnedProfile
from okm.records.m3u import as_m3u
from okm.records.reason_paths import ReasonPaths, reason_paths
from okm.records.user_merge import merge_users
from okm.records.user_notes import add_notes
from okm.settings import Settings
from okm.situation import stored_contexts
from okm.stores import QueryResult
from okm.workspace import Workspace
from okm.writing.checks import stored_faults
from okm.writing.versions import Version, versions

if TYPE_CHECKING:
    import threading

    import rdflib

    from okm.batch.answer_files import Written
    from okm.batch.clusters import Cluster
    from okm.editing.audit import Audit
    from okm.editing.outline import Outline
    from okm.editing.review import Review
    from okm.endpoint.served_graph import Endpoint
    from okm.evaluation.evaluation_result import Evaluation
    from okm.explanation_model import Explanation
    from okm.syncing.jellyfin_webhook import Notification, NotificationOutcome
    from okm.syncing.listens import Submission
    from okm.syncing.status import Source

USERS, SAMPLES, TIMEOUT = 50, 50, 300.0


class Engine:
    """Get one from `okm.open`. Threads may share it. Every refusal is an `OkmError`."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.directory = Directory(workspace)
        self.logins = Logins(workspace)
        workspace.warm_up = warm_up

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Wait for running writes, save the caches, and release the workspace."""
        self.workspace.close()

    @property
    def folder(self) -> Path | None:
        """None for a workspace in memory."""
        return self.workspace.folder

    @property
    def configuration(self) -> Settings:
        """What the workspace's okm.toml says."""
        return self.workspace.settings

    @property
    def store_url(self) -> str | None:
        """The address of the server store. None for the embedded store."""
        return self.workspace.server

    @property
    def stale(self) -> str | None:
        """Why the server store cannot be followed just now, if it cannot."""
        return self.workspace.stale

    def warm_up(self) -> None:
        """Make the store if there is none, and build now what the first requests would wait for."""
        self.workspace.establish()
        with self.workspace.turn() as knowledge:
            warm_up(knowledge, (), self.workspace.zone)

    def hold(self) -> AbstractContextManager[object]:
        """Keep other threads out for the length of a `with` block, so that several quick calls wait only once."""
        return self.workspace.turn()

    def health(self) -> Health:
        return health(self.workspace)

    # Recommending

    def recommend_services(self, user: str | None, **options: Unpack[Options]) -> Answer:
        """Step 1: which service?"""
        return self.answer("services", RequestParams(user, **options))

    def recommend_contents(self, user: str | None, **options: Unpack[Options]) -> Answer:
        """Step 2: which contents, of one service or of the whole catalogue?"""
        return self.answer("contents", RequestParams(user, **options))

    def recommend(self, user: str | None, **options: Unpack[Options]) -> Answer:
        """Both steps: the answer has `services`, and the contents of the first as its `results`."""
        return self.answer(None, RequestParams(user, **options))

    def answer(self, step: Step | None, params: RequestParams) -> Answer:
        return answering.answer(self.workspace, step, params)

    def answer_all(self, step: Step | None, param_sets: Sequence[RequestParams]) -> list[Answer]:
        """Answer several requests as one batch. If one is refused, none is answered."""
        return answering.answer_all(self.workspace, step, param_sets)

    def answers(
        self,
        step: Step | None,
        requests: str | os.PathLike[str] | None = None,
        sheet: str | None = None,
        *,
        all_users: bool = False,
        cluster: "Cluster | None" = None,
        **options: Unpack[Options],
    ) -> Iterator[Answer]:
        """One answer for each row of a requests table, or for `all_users`. Options fill in what a row leaves out.

        With `cluster`, Dask's workers answer: a number of processes to start, a scheduler's address, or a Client.
        """
        from okm.batch import table_answers

        table, common = table_answers.source(requests, all_users), RequestParams(**options)
        return table_answers.answers(self.workspace, answering.answer_all, step, table, sheet, common, cluster)

    def write_answers(self, step: Step | None, answers: Iterable[Answer], output: str | os.PathLike[str]) -> "Written":
        """Write answers to a .parquet, .csv or .jsonl file as they come, with one row for each result."""
        from okm.batch import answer_files

        return answer_files.write(step, answers, output)

    def answer_as_rdf(self, step: Step | None, answer: Answer, format: str = "turtle") -> bytes:
        """The answer to a step in the ontology's terms, as "turtle" or "jsonld"."""
        with self.workspace.turn() as knowledge:
            return as_rdf(knowledge, step, answer, format)

    def answer_as_m3u(self, answer: Answer) -> str:
        """An answer's contents, or what a playlist's `take` gave, as an M3U playlist. Local media are named by path."""
        return as_m3u(self.workspace, answer, self.media_file)

    def methods(self) -> list[str]:
        """The names that `method=` takes: the default, the other built-in ones, and then the extensions."""
        with self.workspace.turn() as knowledge:
            return sorted(method_names(knowledge), key=lambda name: name != DEFAULT_METHOD)

    def sparql(self, step: Step, user: str | None, **options: Unpack[Options]) -> str:
        """A plain SPARQL query that ranks as the `okm` method does for this request."""
        with self.workspace.turn() as knowledge:
            return plain_query(resolved(knowledge, RequestParams(user, **options), self.workspace.zone), step)

    def explain(self, user: str | None, item: str | None = None, **options: Unpack[Options]) -> "Explanation":
        """Why a request with these options shows an item, or why not. With no item, it is about the service."""
        from okm.recommend.explanation import explain

        return explain(self.workspace, RequestParams(user, **options), item)

    def reason_paths(self, user: str | None, results: Sequence[Result], **options: Unpack[Options]) -> ReasonPaths:
        """The path through the graph behind each reason of some results. Give the options that they were asked with."""
        with self.workspace.turn() as knowledge:
            return reason_paths(resolved(knowledge, RequestParams(user, **options), self.workspace.zone), results)

    # The home page

    def home(self, user: str | None, **options: Unpack[Options]) -> Home:
        """Several rows for one user, with nothing twice. `limit` takes the place of each row's own length."""
        return page.home(self.workspace, RequestParams(user, **options), options.get("limit"))

    def pin(self, item: str, row: str, *, place: int = 1, from_: Time | None = None, until: Time | None = None) -> None:
        """Put an item at a place in one row, in place of an earlier pin of it there. `until` a date includes it."""
        pins.pin(self.workspace, item, row, place, from_, until)

    def unpin(self, item: str, row: str) -> bool:
        """Remove a pin, and say whether there was one."""
        return pins.unpin(self.workspace, item, row)

    def pins(self) -> list[summaries.PinnedItem]:
        """The pins, expired or not."""
        with self.workspace.turn() as knowledge:
            return pins.listing(knowledge)

    # Experiments

    def start_experiment(self, name: str, treatment: Mapping[str, float | str], *, share: float = 0.5) -> None:
        """Give a stable share of the users a treatment: settings by their keys, or a `method`."""
        lifecycle.start(self.workspace, name, share, treatment)

    def stop_experiment(self, name: str) -> None:
        """Give everyone the usual settings again. The report is kept."""
        lifecycle.stop(self.workspace, name)

    def experiment_report(self, name: str) -> summaries.ExperimentReport:
        """Each arm's choices per user and per impression, with intervals, and a verdict."""
        with self.workspace.turn() as knowledge:
            return outcomes.report(knowledge, name)

    def experiments(self) -> list[summaries.ExperimentSummary]:
        """The experiments, running or stopped."""
        with self.workspace.turn() as knowledge:
            return [*map(lifecycle.summary, knowledge[Experiments].by_name.values())]

    # Situations and stored contexts

    def situation(self, user: str | None = None, **options: Unpack[Options]) -> dict[str, Any]:
        """The context dimensions: given, sensed and inferred."""
        with self.workspace.turn() as knowledge:
            return dict(resolved(knowledge, RequestParams(user, **options), self.workspace.zone).situation.shown)

    def explain_situation(
        self, user: str | None = None, **options: Unpack[Options]
    ) -> tuple[dict[str, Any], list[TracedFact], list[str]]:
        """The situation, each of its facts with its origin or its rule, and notes."""
        with self.workspace.turn() as knowledge:
            request = resolved(knowledge, RequestParams(user, **options), self.workspace.zone)
            return dict(request.situation.shown), list(Provenance(request).everything()), request.notes

    def set_context(
        self,
        user: str,
        context: Context | None = None,
        *,
        with_: Sequence[str] = (),
        time: Time | None = None,
        until: Time | None = None,
        minutes: float | None = None,
    ) -> StoredContext:
        """Store a user's context in place of the last. It holds from `time`, for `minutes` or until `until`."""
        return stored_contexts.store(self.workspace, user, context or {}, with_, time, until, minutes)

    def update_context(
        self,
        user: str,
        context: Context | None = None,
        *,
        with_: Sequence[str] | None = None,
        time: Time | None = None,
        until: Time | None = None,
        minutes: float | None = None,
    ) -> StoredContext:
        """Change some keys of a user's stored context and keep the rest. A value of None removes its key."""
        return stored_contexts.update(self.workspace, user, context or {}, with_, time, until, minutes)

    def stored_context(self, user: str, *, time: Time | None = None) -> StoredContext | None:
        """The stored context, if it holds at that time."""
        return stored_contexts.stored(self.workspace, user, time)

    def clear_context(self, user: str) -> bool:
        """Delete the stored context, expired or not, and say whether there was one."""
        return stored_contexts.clear(self.workspace, user)

    def clear_schedule(self, user: str) -> bool:
        """Delete every calendar that was imported for a user, and say whether there was one."""
        return stored_contexts.clear_schedule(self.workspace, user)

    # Playlists

    def playlist(self, user: str | None, session: str | None = None, **options: Unpack[PlaylistOptions]) -> Playlist:
        """A playlist in the mix that the user wants. With a `session` name it is stored, and resumes where it was."""
        return playlist.open_playlist(self.workspace, user, session, options)

    def resume_playlist(self, session: Session) -> Playlist:
        """A playlist whose state the caller keeps, such as a page that stores nothing."""
        return Playlist(Player(self.workspace, session))

    def items_in(self, table: str | os.PathLike[str]) -> list[Item]:
        """A file with the columns of the items table, as a source. Nothing is imported."""
        with self.workspace.turn() as knowledge:
            return items_in(knowledge, self.workspace.settings, Path(table))

    def playlists(self, user: str) -> dict[str, dict[str, Any]]:
        """A user's stored sessions by name: the options of each, and how many items it holds."""
        return playlist.stored_playlists(self.workspace, user)

    def delete_playlist(self, user: str, session: str) -> None:
        """Delete a session with the items that it holds. The feedback that was given stays."""
        playlist.delete_playlist(self.workspace, user, session)

    # Events and imports

    def feedback(
        self,
        user: str,
        *,
        item: str | None = None,
        service: str | None = None,
        action: str | None = None,
        rating: float | None = None,
        time: Time | None = None,
        context: Context | None = None,
        with_: Sequence[str] = (),
        id: str | None = None,
        answer: str | None = None,
        played_seconds: float | str | None = None,
    ) -> Report:
        """Record one event. It is on disk when this returns, and counts in the very next answer.

        Its context is completed as a request's is: from the stored context, the schedule and who is present.
        """
        return recording.record_feedback(
            self.workspace,
            user,
            item=item,
            service=service,
            action=action,
            rating=rating,
            time=time,
            context=context,
            with_=with_,
            id=id,
            answer=answer,
            played_seconds=played_seconds,
        )

    def record(
        self, events: Sequence[Mapping[str, object]], *, with_: Sequence[str] = (), for_company: bool = True
    ) -> Report:
        """Record events, given as rows of the events table, all or nothing.

        The people in `with_` get a selection of the item too, unless `for_company` is false.
        """
        return recording.record_events(self.workspace, "events", events, with_, for_company=for_company)

    def delete_events(self, user: str, ids: Sequence[str]) -> int:
        """Delete the user's events that have these ids or IRIs, with what was learned from them. Returns how many."""
        return changes.delete_events(self.workspace, user, ids)

    def event_faults(self, events: Sequence[Mapping[str, object]]) -> list[str]:
        """What is wrong with each of these rows. `record` stops at the first. Nothing is stored."""
        return unreadable_events(self.workspace, events)

    def import_files(self, kind: str, *paths: str | os.PathLike[str], **options: Unpack[ImportArguments]) -> Report:
        """Import files or folders of one kind, all or nothing."""
        return imports.import_files(self.workspace, kind, paths, ImportOptions(**options))

    def import_database(
        self, kind: str, database: str, query: str, *, password: str | None = None, **options: Unpack[ImportArguments]
    ) -> Report:
        """Import the rows of an SQL query as a table. `database` is an SQLAlchemy URL, and is not stored."""
        from okm.ingest.database import import_query

        return import_query(self.workspace, kind, database, query, password, options)

    def import_graph(self, graph: "rdflib.Graph") -> Report:
        """Import an rdflib graph, as `import_files("rdf", ...)` does a file."""
        from okm.rdf.rdflib_terms import triples_of

        triples = triples_of(graph.triples((None, None, None)))
        return imports.run(self.workspace, "rdf", ImportOptions(), lambda batch: rdf.add(batch, "graph", triples))

    def imports(self) -> list[summaries.PastImport]:
        """The imports that changed something, oldest first."""
        with self.workspace.turn() as knowledge:
            return undo.listing(knowledge)

    def undo_import(self, id: int, *, keep_later: bool = False, dry_run: bool = False) -> summaries.UndoneImport:
        """Remove what an import created and restore what it replaced. It counts what is removed, restored and kept.

        It is refused if a value that it would restore has been set again, unless `keep_later` lets those stand.
        """
        return undo.undo(self.workspace, id, keep_later=keep_later, dry_run=dry_run)

    # Media servers

    def sync(
        self,
        kind: str,
        url: str,
        *,
        user: str | None = None,
        secret: str | None = None,
        playlists: bool = False,
        map: Mapping[str, str] | None = None,
        timeout: float | None = None,
        progress: Progress | None = None,
    ) -> "Source":
        """Sync a "jellyfin" server with its API key, or a "subsonic" one with a user's password. Neither is stored."""
        from okm.syncing.sync_run import sync_given

        given = {"kind": kind, "url": url, "user": user, "playlists": playlists, "map": map, "timeout_seconds": timeout}
        return sync_given(self.workspace, given, secret, progress)

    def sync_source(
        self, name: str, *, progress: Progress | None = None, environment: Mapping[str, str] | None = None
    ) -> "Source":
        """Run the sync that okm.toml has as [sync.NAME]. `environment` takes the place of the process's variables."""
        from okm.syncing.sync_run import sync_configured

        return sync_configured(self.workspace, name, progress, os.environ if environment is None else environment)

    def sources(self) -> list["Source"]:
        """The media servers that okm.toml names or that have been synced, and how each one's last sync went."""
        from okm.syncing.status import sources

        return sources(self.workspace)

    def sync_when_due(self, stopped: "threading.Event") -> None:
        """Run okm.toml's syncs on their schedule until `stopped` is set. `okm serve` does this in a thread."""
        from okm.syncing.schedule import run_when_due

        run_when_due(self.workspace, stopped)

    def record_listens(self, user: str, submission: "Submission") -> int:
        """Record what a music player submits in the ListenBrainz protocol, and count the listens that are new."""
        from okm.syncing.listens import record_listens

        return record_listens(self.workspace, user, submission)

    def record_jellyfin(self, notification: "Notification") -> "NotificationOutcome":
        """Record what Jellyfin's Webhook plug-in sends."""
        from okm.syncing.jellyfin_webhook import record_notification

        return record_notification(self.workspace, notification)

    # Users, items and preferences. A row has the columns of its table, and can be given back to `put` as it is.

    def user(self, id: str) -> Row | None:
        """The user's row of the users table, or None."""
        with self.workspace.turn() as knowledge:
            return stored_rows.user_row(knowledge, id)

    def item(self, id: str) -> Row | None:
        """The item's row of the items table, or None."""
        with self.workspace.turn() as knowledge:
            return stored_rows.item_row(knowledge, id)

    def users(self, *, limit: int = 100, cursor: str | None = None) -> Page:
        """A page of users in the order of their ids, with `rows`, `next` and `total`."""
        with self.workspace.turn() as knowledge:
            return stored_rows.user_page(knowledge, limit, cursor)

    def items(self, *, limit: int = 100, cursor: str | None = None) -> Page:
        """A page of items in the order of their ids, with `rows`, `next` and `total`."""
        with self.workspace.turn() as knowledge:
            return stored_rows.item_page(knowledge, limit, cursor)

    def preferences(self, user: str) -> list[Row]:
        """The user's stated preferences, each with the `id` that `delete_preference` takes."""
        with self.workspace.turn() as knowledge:
            return stored_rows.preference_rows(knowledge, user)

    def variants(self, item: str) -> list[Row]:
        """The item's rows of the variants table."""
        with self.workspace.turn() as knowledge:
            return stored_rows.variant_rows(knowledge, item)

    def put(self, kind: str, rows: Sequence[Mapping[str, object]]) -> Report:
        """Create or update users, items, preferences or variants, all or nothing.

        A column that a row gives replaces its old values, None clears it, and the rest stay.
        """
        return changes.put(self.workspace, kind, rows)

    def delete_item(self, id: str, *, with_events: bool = False) -> bool:
        """Delete an item, its variants and the preferences about it. False if there is no such item."""
        return changes.delete_item(self.workspace, id, with_events)

    def delete_service(self, id: str) -> bool:
        """Delete a service that has no items and no events, and the preferences about it. False if there is none."""
        return changes.delete_service(self.workspace, id)

    def delete_variant(self, item: str, url: str) -> bool:
        """Delete one form of an item. False if the item has no variant at that address."""
        return changes.delete_variant(self.workspace, item, url)

    def delete_preference(self, user: str, id: str) -> bool:
        """Delete a stated preference. False if the user has no such preference."""
        return changes.delete_preference(self.workspace, user, id)

    def devices(self, user: str) -> list[Device]:
        with self.workspace.turn() as knowledge:
            return devices.devices_of(knowledge, user)

    def put_device(self, user: str, device: Device) -> None:
        devices.put_device(self.workspace, user, device)

    def remove_device(self, user: str, name: str) -> None:
        devices.remove_device(self.workspace, user, name)

    def learned_profile(self, user: str) -> LearnedProfile:
        """The user's history, habits and interests."""
        return LearnedProfile(self.workspace, user)

    def merge_user(self, visitor: str, user: str) -> summaries.MergedUser:
        """Move a visitor's events, preferences and playlists to a user, in one commit. It tells how many of each."""
        return merge_users(self.workspace, visitor, user)

    def export_mpeg7(self, items: Sequence[str] | str = (), *, service: str | None = None) -> bytes:
        """These items, or else all, as one MPEG-7 document that `import_files("mpeg7", ...)` reads back."""
        from okm.importers.media import mpeg7_export

        with self.workspace.snapshot() as knowledge:
            return mpeg7_export.describe(knowledge, [items] if isinstance(items, str) else items, service)

    # Local media

    @property
    def deliverer(self) -> Deliverer:
        """Signs links to local forms, and fetches the files that they name."""
        return deliverer(self.workspace)

    def media_file(self, delivery: Delivery | str) -> Path:
        """The file of a local form, or of its `url`; made first, if need be. For HLS it is the playlist."""
        delivering = deliverer(self.workspace)
        file = delivering.fetch(delivery if isinstance(delivery, str) else delivery.url)
        delivering.settle()
        return file.path

    def prepare_media(
        self,
        items: Sequence[str] | str = (),
        *,
        service: str | None = None,
        forms: Sequence[str] = (),
        progress: Progress | None = None,
    ) -> summaries.PreparedMedia:
        """Make forms ahead of time: those named, or else each that is a step down from its source."""
        return preparing.prepare(self.workspace, [items] if isinstance(items, str) else items, service, forms, progress)

    def media_status(self) -> summaries.MediaStatus:
        """How full the media cache is, and which forms can be made."""
        return preparing.status(self.workspace)

    def media_roots(self) -> list[Path]:
        """The folders and single files that media may be served from."""
        return preparing.roots(self.workspace)

    def forget_media_root(self, folder: str | os.PathLike[str]) -> None:
        """Serve nothing more from it. Its items and variants stay."""
        preparing.forget_root(self.workspace, Path(folder))

    # Learning and measuring

    def learn(self) -> Fit:
        """Fit the blend's weights now, and store them. Imports and new events do so of themselves."""
        return refitting.learn(self.workspace)

    def last_fit(self) -> Fit:
        with self.workspace.turn() as knowledge:
            return knowledge[stored_fit]

    def path_weights(self) -> list[PathWeight]:
        """What each property, path and number of the items counts for in the blend, the most first."""
        with self.workspace.turn() as knowledge:
            return path_weights(knowledge)

    def enable_text(self, model: str | None = None, *, progress: Progress | None = None) -> int:
        """Use a sentence model, from the model hub or a folder. Returns how many items it had to embed."""
        return text_vectors.enable(self.workspace, model, progress)

    def disable_text(self) -> bool:
        """Remove the sentence model's vectors. Returns whether one was enabled."""
        return text_vectors.disable(self.workspace)

    def text_model(self) -> str | None:
        with self.workspace.turn() as knowledge:
            return text_vectors.enabled_model(knowledge)

    def evaluate(self, step: Step | None = None, **options: Unpack[DesignArguments]) -> "Evaluation":
        """Hold out events, and measure how well each method predicts them. The workspace stays as it is."""
        from okm.evaluation.runner import evaluate

        return evaluate(self.workspace, Design(step, **options))

    def settings(self) -> dict[str, ranking_settings.RankingSetting]:
        """The settings of learning and ranking by key, each with its `value`, `default` and `meaning`."""
        with self.workspace.turn() as knowledge:
            return ranking_settings.settings(knowledge)

    def set(self, key: str, value: float | None) -> None:
        """Change a setting, or with None return it to its default. `repeats.SERVICE` states a repeat policy."""
        ranking_settings.change_setting(self.workspace, key, value)

    def fit_mmedia2u(self) -> least_squares.LeastSquaresFit:
        """Fit the weights of activity, place and time to the events, and store them."""
        return least_squares.fit(self.workspace)

    def reset_mmedia2u(self) -> None:
        """Forget the fitted weights."""
        least_squares.forget(self.workspace)

    # Concept maps

    def build_concept_map(
        self, corpus: str = "catalogue", *paths: str | os.PathLike[str], user: str | None = None
    ) -> int:
        """Store the map from "catalogue", "histories", "text" (in `paths`) or "personal"; count its edges."""
        return stored_maps.build(self.workspace, corpus, paths, user)

    def drop_concept_map(self, corpus: str, *, user: str | None = None) -> int:
        """Remove a stored map, or with "notes" what users supplied; count the edges or notes that went."""
        return stored_maps.drop(self.workspace, corpus, user)

    def add_notes(
        self, user: str, *texts: str, paths: Sequence[str | os.PathLike[str]] = ()
    ) -> list[stored_maps.Concept]:
        """Add a user's own texts, or files of them, to their personal map. Only the concepts found are kept."""
        files = [paths] if isinstance(paths, str | os.PathLike) else paths
        return add_notes(self.workspace, user, [*texts, *(found.text for found in documents(files))])

    def related_concepts(self, concept: str, *, user: str | None = None) -> list[stored_maps.Link]:
        """The edges that leave a concept (a label or an IRI): in the generic map, or as they are for a user."""
        with self.workspace.turn() as knowledge:
            return stored_maps.links(knowledge, concept, user)

    def predict_concepts(
        self, user: str | None = None, *, ratings: Mapping[str, float] | None = None
    ) -> list[stored_maps.Prediction]:
        """Predict ratings of further concepts, from a user's interests or from given ratings."""
        return stored_maps.predictions(self.workspace, user, ratings)

    def resolve_concepts(self, text: str) -> list[stored_maps.Resolved]:
        """The labels and abbreviations in a text, each with the concept that it means there."""
        with self.workspace.turn() as knowledge:
            return stored_maps.resolve(knowledge, text)

    # The graph

    def query(self, query: str, bind: Mapping[str, str] | None = None) -> QueryResult:
        """Run SPARQL: its text, a file's path, or a stored query's name. `bind` fills VALUES blocks with text."""
        return queries.run_query(self.workspace, queries.query_text(Assets(self.workspace.folder), query), bind or {})

    def run_query(self, text: str, bind: Mapping[str, str] | None = None) -> QueryResult:
        """As `query`, for text from a remote caller: it is never taken for the path of a file."""
        return queries.run_query(self.workspace, text, bind or {})

    def unused_terms(self, query: str) -> dict[str, list[str]]:
        """The terms of a query that no triple uses, each with the known terms that are spelled like it."""
        with self.workspace.turn() as knowledge:
            return unused_terms(knowledge, query)

    def stored_queries(self) -> dict[str, str]:
        """The text of each query in queries/, by its name."""
        return {path.stem: read_text(path) for path in Assets(self.folder).files("queries", ".rq")}

    def stored_query(self, name: str) -> str:
        return Assets(self.folder).query(name)

    def endpoint(self, **limits: Any) -> "Endpoint":
        """What a server needs for /sparql and /graphs. `limits` are okm.toml's `sparql_` keys, without that prefix."""
        from okm.endpoint.served_graph import Endpoint

        return Endpoint(self.workspace, Limits(**limits))

    def update(self, update: str) -> updates.Updated:
        """Run a SPARQL update, given as its text or a file's path. It is validated, and stored whole or not at all."""
        return updates.run_update(self.workspace, queries.text_or_file(update))

    def export(self, format: str = "turtle", *, stated: bool = False) -> bytes:
        """The published graphs; with `stated`, nothing that is inferred or learned."""
        self.workspace.take_up_direct_edits()
        with self.workspace.snapshot() as knowledge:
            return queries.exported(knowledge, format, stated_only=stated)

    def validate(self) -> tuple[int, list[str]]:
        """Check all that is stated against the shapes: how many individuals there are, and their faults."""
        self.workspace.take_up_direct_edits()
        with self.workspace.snapshot() as knowledge:
            return stored_faults(knowledge)

    def info(self) -> summaries.WorkspaceInfo:
        """Counts, services, and context keys with their values."""
        workspace = self.workspace
        with workspace.turn() as knowledge:
            found = overview(knowledge)
        return {**found, "store": workspace.server} if workspace.server else found

    def refresh(self, *, files: bool = False, dismiss: bool = False) -> list[str]:
        """Take up edits that were made straight in the store: read it anew, then infer and learn again.

        Invalid edits are set aside, and it returns a line for each. `dismiss` first forgets the earlier ones.
        With `files`, this workspace's ontology and rule files then take the place of those that were last loaded.
        """
        return refreshing.refresh(self.workspace, files=files, dismiss=dismiss)

    # The ontology. `users` bounds how many users' answers are compared, and `timeout` a HermiT run, in seconds.

    def export_ontology(self, format: str = "turtle", *, individuals: bool = False, events: bool = False) -> bytes:
        """The ontology and its rules as one file for Protégé, in "turtle" or "rdfxml"."""
        from okm.editing.export import exported

        with self.workspace.turn() as knowledge:
            return exported(knowledge, format, individuals=individuals, events=events)

    def diff_ontology(self, path: str | os.PathLike[str], *, add: bool = False, users: int = USERS) -> "Review":
        """What applying the file would change, and for whom. It writes nothing and needs no Java."""
        from okm.editing.review import diff

        _require_positive(users=users)
        return diff(self.workspace, path, add=add, users=users)

    def apply_ontology(
        self,
        path: str | os.PathLike[str],
        *,
        add: bool = False,
        allow_removals: bool = False,
        checked: str | None = None,
        users: int = USERS,
        timeout: float = TIMEOUT,
    ) -> "Review":
        """Check the file, then store what its editor changed, or with `add` what it adds. A refusal changes nothing.

        With `checked`, the `fingerprint` of a diff, it refuses to store anything but what that diff showed.
        """
        from okm.editing.review import apply

        _require_positive(users=users, timeout=timeout)
        return apply(
            self.workspace, path, add=add, allow_removals=allow_removals, checked=checked, users=users, timeout=timeout
        )

    def ontology_outline(self) -> "Outline":
        """The classes as a tree, and the rules in words."""
        from okm.editing.outline import Outline

        with self.workspace.turn() as knowledge:
            return knowledge[Outline]

    def ontology_versions(self) -> list[Version]:
        """The versions of the ontology. The last is the current one."""
        with self.workspace.turn() as knowledge:
            return versions(knowledge)

    def rollback_ontology(self, version: int | None = None, *, timeout: float = TIMEOUT) -> "Review":
        """Return to a version, by default the one before. That makes a new version, so it can be undone in turn."""
        from okm.editing.review import rollback

        _require_positive(timeout=timeout)
        return rollback(self.workspace, version, users=USERS, timeout=timeout)

    def reason(self, *, samples: int = SAMPLES, timeout: float = TIMEOUT) -> "Audit":
        """Have HermiT check and classify the ontology, and compare it with the compiled rules on sample contexts."""
        from okm.editing.audit import audit

        _require_positive(samples=samples, timeout=timeout)
        return audit(self.workspace, samples, timeout)

    # Tokens

    def create_token(self, role: str, *, user: str | None = None, name: str | None = None) -> tuple[str, Token]:
        """A new token for "admin", "application", "catalogue", "user" or "sparql". Its secret is told this once."""
        return tokens.create(self.workspace, role, user, name)

    def tokens(self) -> list[Token]:
        """The stored tokens, without their secrets."""
        with self.workspace.turn() as knowledge:
            return sorted(knowledge[tokens.Tokens].by_digest.values(), key=lambda token: (token.created, token.id))

    def revoke_token(self, id: str) -> Token:
        """Revoke a token, by its id or its secret. The next request that bears it is refused."""
        return tokens.revoke(self.workspace, id)

    def authenticate(self, secret: str) -> Token | None:
        return tokens.authenticate(self.workspace, secret)

    # Privacy and backups

    def export_user(self, id: str) -> summaries.UserData:
        """All that is known of a user, ready for JSON."""
        with self.workspace.snapshot() as knowledge:
            return user_data.exported(knowledge, id)

    def export_user_rdf(self, id: str, format: str = "turtle") -> bytes:
        """All that is known of a user, as RDF."""
        with self.workspace.snapshot() as knowledge:
            return user_data.exported_rdf(knowledge, id, format)

    def erase_user(self, id: str) -> summaries.ErasedUser:
        """Erase a user, and what was learned from them, from the graph, the caches and the files on disk.

        It tells how many individuals of each class went, and in `notes` what is left for the operator to do.
        """
        return user_data.erase(self.workspace, id)

    def on_erasure(self, forget: Callable[[], None]) -> None:
        """Have a function called after each erasure, to drop any copies of personal data that the caller keeps."""
        self.workspace.after_erasure.append(lambda _: forget())

    def expire_events(self) -> int:
        """Erase the events that are older than okm.toml's retention_days, and count them."""
        return user_data.expire_events(self.workspace)

    def backup(self, file: str | os.PathLike[str]) -> dict[str, Any]:
        """Write the workspace as it is now to one file, while it goes on answering and recording."""
        self.workspace.take_up_direct_edits()
        return backups.backup(self.workspace, Path(file))


def _require_positive(**numbers: float) -> None:
    for name, number in numbers.items():
        if not 0 < number <= 1_000_000:
            raise InputError(f"{name} must be above 0 and at most 1,000,000, not {number}")
