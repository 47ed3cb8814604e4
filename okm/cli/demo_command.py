"""okm demo."""

import threading
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

import okm
from okm.cli.app import app
from okm.cli.output import say, say_results, situation_text
from okm.cli.serve_command import LOOPBACK, PORT, AdminTokenOption, HostOption, PortOption, served
from okm.errors import InputError

if TYPE_CHECKING:
    from okm.engine import Engine


@app.command()
def demo(
    keep: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Keep the household in this new workspace, to explore it."),
    ] = None,
    serve: Annotated[
        bool, typer.Option("--serve", help="Serve the household instead, and open the admin UI on it.")
    ] = False,
    browser: Annotated[bool, typer.Option(help="With --serve: open a browser, which is logged in.")] = True,
    host: HostOption = LOOPBACK,
    port: PortOption = PORT,
    token: AdminTokenOption = None,
) -> None:
    """Tell a short story about a made-up household. Your own workspace is not touched."""
    from okm import demo

    if keep and keep.exists() and (not keep.is_dir() or any(keep.iterdir())):
        raise InputError(f"{keep} is not empty; name a new folder")
    if serve:
        with TemporaryDirectory(prefix="okm-demo-") as scratch:
            folder = (keep or Path(scratch)).expanduser().absolute()
            example, greet = "/api/v1/recommendations?user=ada", partial(_show_login_link, browser)
            served(folder, host, port, token, fill=_add_served_household, example=example, greet=greet)
        return
    with okm.open(keep, store="") as engine:
        events = demo.add_household(engine)
        say(f"A made-up household: Ada, Ben and their daughter Cleo, with {events} events in {demo.WEEKS} weeks.")

        def scene(heading: str, time: str, limit: int = 2, **context: str) -> okm.Answer:
            answer = engine.recommend_services("ada", time=time, context=context, limit=limit)
            say("", f"== {heading}", situation_text(answer.situation))
            say_results("Which service?", answer.results)
            return answer

        evening, home = demo.MONDAY + "T18:30", {"place": "home"}
        scene("Monday, 07:30. Ada is at breakfast.", demo.MONDAY + "T07:30", place="home")
        service = scene("18:30. She comes home from work.", evening, place="home").results[0].id

        programmes = engine.recommend_contents("ada", service=service, time=evening, context=home, limit=3).results
        say("", f"== She picks {service}.")
        say_results("Which programme?", programmes)

        engine.feedback("ada", item=programmes[0].id, action="finish", time=evening, context=home)
        say("", f"== She watches {programmes[0].title}, and that is recorded. Then Cleo, who is 8, joins her.")
        together = engine.recommend_contents(
            "ada", service=service, time=evening, context=home, with_=["cleo"], limit=3
        )
        say(situation_text(together.situation))
        say_results("Which programme now?", together.results)

        say("", "== Ben opens the app at nine that night. One call fills his home page.")
        for row in engine.home("ben", time=demo.MONDAY + "T21:00", context=home, limit=3).rows:
            say(f"  {row.title}: {', '.join(result.title for result in row.results)}")

        say("", "== On the train the signal fades, and the same news story changes its form.")
        for kbps in (2000, 20, 3):
            phone = {"place": "train", "bandwidth_kbps": kbps, "modalities": "video|image|text"}
            story = engine.recommend_contents("ada", service="News", time=evening, context=phone, limit=1).results[0]
            say(f"  {kbps:5} kbit/s: {story.title}, as {story.delivery.modality if story.delivery else 'it is'}")
        if keep and demo.add_media(engine):
            say("", "== A generated film is on disk in one form. The others are made when they are fetched.")
            for rate in (5_000, 128.4, 20, 3.7):
                device = {"bandwidth_kbps": rate, "modalities": "video|image|text"}
                film = engine.recommend_contents("ada", service="Films", context=device, limit=1).results[0]
                assert film.delivery
                say(f"  {rate:5} kbit/s: {film.title}, as {film.delivery.modality}: {engine.media_file(film.delivery)}")
    next_step = f"okm recommend --data {keep} --user ben" if keep else "okm demo --keep household"
    say("", f"To explore it yourself: {next_step}", "Or in a browser: okm demo --serve")


def _add_served_household(engine: "Engine") -> None:
    from okm.demo.served_household import add_served_household

    add_served_household(engine)


def _show_login_link(browser: bool, engine: "Engine", url: str, token: str | None) -> None:
    """Print a one-time login link, and open the browser on a second one so that the printed link stays valid."""
    import webbrowser

    from okm.web.ui.sessions import login_link

    # An address that means "every interface" is not one that all browsers will visit.
    url = url.replace("//0.0.0.0:", f"//{LOOPBACK}:").replace("//[::]:", "//[::1]:")
    if token:
        say(f"Log in by this link, which works once: {url}{login_link(engine, token)}")
        if browser:
            threading.Thread(target=webbrowser.open, args=[url + login_link(engine, token)], daemon=True).start()
