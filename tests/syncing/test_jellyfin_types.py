"""Holds okm's requests, the fields that it reads, and the stand-in's answers to the types of Jellyfin's own SDK."""

import json
import subprocess

import msgspec
import pytest

from okm.syncing import jellyfin as reader
from tests.syncing.conftest import at
from tests.syncing.real_servers import program
from tests.syncing.stand_ins import TICKS, guid

PACKAGES = ("@jellyfin/sdk@1.0.2", "typescript@5.9.3")
IMPORTS = """
import type * as M from "@jellyfin/sdk/lib/generated-client/models";
import type * as A from "@jellyfin/sdk/lib/generated-client/api";
// @ts-expect-error If the types were not found, everything would pass.
({ Runtime: 1 }) satisfies M.BaseItemDto;
"""
READ = {
    reader.Item: "BaseItemDto",
    reader.Items: "BaseItemDtoQueryResult",
    reader.Named: "BaseItemPerson",
    reader.UserData: "UserItemDataDto",
    reader.User: "UserDto",
    reader.Policy: "UserPolicy",
    reader.NewPlaylist: "PlaylistCreationResult",
}
LISTS = ("fields", "filters", "ids", "sortBy", "includeItemTypes", "excludeLocationTypes", "enableImageTypes")


def typed(query):
    """A URL's parameters as the SDK takes them."""
    scalars = {name: json.loads(text) for name, text in query.items() if text in ("true", "false") or text.isdecimal()}
    return query | scalars | {name: query[name].split(",") for name in LISTS if name in query}


@pytest.mark.slow
def test_against_the_sdk(jellyfin, sync_jellyfin, tmp_path):
    checks, answer = [], jellyfin.answer

    def recorded(request):
        found, query = answer(request), typed(request.args.to_dict())
        match request.method, *request.path.strip("/").split("/"):
            case "GET", "Users":
                checks.extend([(query, "A.UserApiGetUsersRequest"), (found, "M.UserDto[]")])
            case "GET", "Items":
                checks.extend([(query, "A.LibraryApiGetItemsRequest"), (found, "M.BaseItemDtoQueryResult")])
            case "POST", "Playlists":
                checks.extend([(request.json, "M.CreatePlaylistDto"), (found, "M.PlaylistCreationResult")])
            case "GET", "Playlists", id, "Items":
                checks.append(({"playlistId": id, **query}, "A.PlaylistApiGetPlaylistItemsRequest"))
            case "DELETE", "Items", id:
                checks.append(({"itemId": id, **query}, "A.LibraryApiDeleteItemRequest"))
        return found

    jellyfin.answer = recorded
    jellyfin.use("Sam", "Night Ferry", LastPlayedDate=at(), PlaybackPositionTicks=900 * TICKS, IsFavorite=True)
    sync_jellyfin(playlists=True)
    del jellyfin.items[guid("Salt Road")], jellyfin.items[guid("Gull")]
    sync_jellyfin(playlists=True)
    assert len({kind for _, kind in checks}) == 8

    for struct, name in READ.items():
        checks.append(([field.encode_name for field in msgspec.structs.fields(struct)], f"(keyof M.{name})[]"))
    checks.append((["Actor", "Director", "Writer", "Composer"], "M.PersonKind[]"))
    lines = [f"({json.dumps(value)}) satisfies {kind};" for value, kind in checks]
    (tmp_path / "check.ts").write_text(IMPORTS + "\n".join(lines))
    (tmp_path / "package.json").write_text("{}")
    options = ["--noEmit", "--strict", "--skipLibCheck", "--moduleResolution", "bundler", "--module", "es2022"]
    for command in (
        [program("npm"), "install", "--no-audit", "--no-fund", "--ignore-scripts", "--legacy-peer-deps", *PACKAGES],
        [tmp_path / "node_modules/.bin/tsc", *options, "--target", "es2022", "check.ts"],
    ):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
