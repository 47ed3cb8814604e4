"""Sources: the short ways from a media server or an export to a first home page, and syncing again."""

from flask import Blueprint, Response, render_template

from okm.model import Progress
from okm.web.access import engine
from okm.web.ui.pages import required, text, typed
from okm.web.ui.pickers import known_or_new
from okm.web.ui.slow_work import begin, latest, received

blueprint = Blueprint("sources", __name__)


@blueprint.get("/sources")
def page() -> str:
    """`source` fills in the address of a server that was synced before. A link cannot fill in any other."""
    known = next((source for source in engine().sources() if source.url == text("source")), None)
    return render_template("sources.html", known=known, work=latest("sync"))


@blueprint.post("/sources/server")
def connect() -> Response:
    """The key or password is used for this one sync, and is not stored."""
    kind, url, secret = required("kind"), required("address"), text("secret")
    account = text("account") if kind == "subsonic" else None

    def task(progress: Progress) -> str:
        source = engine().sync(kind, url, user=account, secret=secret, progress=progress)
        return render_template("synced.html", source=source, account=account)

    return begin("sync", "asking the server", task)


@blueprint.post("/sources/sync")
def sync() -> Response:
    """Run one of okm.toml's syncs now."""
    name = required("name")

    def task(progress: Progress) -> str:
        return render_template("synced.html", source=engine().sync_source(name, progress=progress))

    return begin("sync", "asking the server", task)


@blueprint.post("/sources/export")
def import_export() -> Response:
    user, upload = known_or_new("user", typed("user")), received()

    def task(progress: Progress) -> str:
        report = engine().import_files("events", upload.path, user=user, progress=progress)
        # An export with several profiles, none of this name, makes a user of each instead.
        return render_template("export_imported.html", report=report, user=user if engine().user(user) else None)

    return begin(None, f"reading {upload.path.name}", task, upload)
