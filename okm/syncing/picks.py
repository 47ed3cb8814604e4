"""Writes each user's recommendations to a media server, as one playlist for each service."""

import json
from collections.abc import Collection

from okm.knowledge.catalogue import Services
from okm.model import MAX_LIMIT, RequestParams
from okm.rdf.layout import PERSONAL_STATED
from okm.rdf.terms import Literal, text_of
from okm.recommend import steps
from okm.syncing.library import Account, MediaServer
from okm.syncing.library_import import OWN_PLAYLISTS, account_iri
from okm.workspace import Workspace
from okm.writing.change import Change, Description


def write_picks(
    workspace: Workspace,
    server: MediaServer,
    server_iri: str,
    account: Account,
    user: str,
    services: Collection[str],
    length: int,
) -> int:
    """Returns how many playlists the account now has from okm."""
    with workspace.turn() as knowledge:
        iri, known_services = account_iri(knowledge, server_iri, account), set(knowledge[Services].by_id)
        stored = [text_of(text) for _, text in knowledge.reader.values_of([iri], OWN_PLAYLISTS, [PERSONAL_STATED])]
    own: dict[str, str] = json.loads(stored[0]) if stored else {}
    for service in sorted({*services, *own}):
        picks = _picks(workspace, user, service, account.visible, length) if service in known_services else []
        id = server.write_playlist(account, own.get(service), f"{service} for {account.name} (okm)", picks)
        if id != own.get(service):
            # It is stored at once, so that a later failure does not leave a playlist that okm does not know as its own.
            own = {name: playlist for name, playlist in {**own, service: id}.items() if playlist}
            said = Description(PERSONAL_STATED, {OWN_PLAYLISTS: (Literal(json.dumps(own)),)}, replaces=[OWN_PLAYLISTS])
            with workspace.turn(writes=True):
                workspace.gate.write(Change("note a playlist on a media server", {iri: said}))
    return len(own)


def _picks(workspace: Workspace, user: str, service: str, visible: set[str], length: int) -> list[str]:
    def ask(limit: int, among: list[str] | None = None) -> list[str]:
        params = RequestParams(user, service=service, limit=limit, among=among, reasons=False)
        return [result.id for result in steps.answer(workspace, "contents", params).results]

    picks = ask(length)
    if visible.issuperset(picks):
        return picks
    # The service also has items from elsewhere. A request can name only so many ids.
    picks = ask(length, sorted(visible)) if len(visible) <= MAX_LIMIT else ask(MAX_LIMIT)
    return [id for id in picks if id in visible][:length]
