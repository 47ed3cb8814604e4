"""The Try it page's controls: who asks, when and where, read from the address and given to the engine as options."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import NamedTuple

from flask import request
from werkzeug.datastructures import MultiDict

from okm.model import Options
from okm.records.learned_profile import UsualSituation
from okm.records.search import Hit
from okm.web.access import engine
from okm.web.ui.pickers import known_or_new
from okm.web.ui.reactions import Reaction, reactions_of

# The slider's stops, in kbit/s. The shipped rules change the form at 4 and at 50.
BANDWIDTHS = (2, 8, 20, 40, 64, 150, 350, 800, 2_500, 5_000, None)
MAIN_KEYS = ("place", "companion", "mood", "device")
# These come from the controls above, or from the rules.
_IMPLIED = {"hour", "weekday", "weekpart", "daypart", "bandwidth_kbps", "bandwidth_level", "modality", "modalities"}
_IMPLIED |= {"formats", "screen_width", "screen_height", "latitude", "longitude"}
_FEW_USERS, _HABITS, _MOST_CHOICES = 6, 5, 200


class Preset(NamedTuple):
    """One of the user's usual situations, as values for the controls."""

    label: str
    controls: dict[str, str]


class UserChoice(NamedTuple):
    """The user that the page is about, and the others who can be picked."""

    user: str | None
    name: str | None
    everyone: list[Hit]
    """All users, or an empty list if there are too many to show."""


def choose_user(user: str | None) -> UserChoice:
    """Look up the user, or take the first one if none is named."""
    found = engine().directory.find_users("", size=_FEW_USERS)
    user = (user and known_or_new("user", user)) or (found.shown[0].id if found.shown else None)
    name = user and (engine().user(user) or {}).get("name")
    return UserChoice(
        user,
        name or (user if user is None or user.istitle() else f"user {user}"),
        found.shown if found.total <= _FEW_USERS else [],
    )


@dataclass
class TryControls:
    """The state of the page's controls."""

    user_choice: UserChoice
    moments: list[Preset]
    given: MultiDict[str, str]
    choices: dict[str, list[str]]
    """The values that are known for each context key, the main keys first."""
    own_devices: list[str]
    company: list[Hit]
    """The users who can be ticked as present."""
    is_empty: bool

    @property
    def current_moments(self) -> list[Preset]:
        """The usual situations that the controls are set to."""
        return [
            moment
            for moment in self.moments
            if all(self.given.get(name) == value for name, value in moment.controls.items() if value)
        ]

    @property
    def minute(self) -> int:
        return min(max(self.given.get("minute", 0, int), 0), 24 * 60 - 1)

    @property
    def clock(self) -> str:
        return f"{self.minute // 60:02}:{self.minute % 60:02}"

    @property
    def stop(self) -> int:
        return min(max(self.given.get("bandwidth", len(BANDWIDTHS), int), 0), len(BANDWIDTHS) - 1)

    @property
    def kbps(self) -> int | None:
        return BANDWIDTHS[self.stop]

    @property
    def context(self) -> dict[str, str]:
        pairs = self.given.items()
        found = {name.removeprefix("context."): value for name, value in pairs if name.startswith("context.") and value}
        return found | ({} if self.kbps is None else {"bandwidth_kbps": str(self.kbps)})

    @property
    def present(self) -> list[str]:
        return [id for id in self.given.getlist("with") if id and id != self.user_choice.user]

    @property
    def reactions(self) -> dict[str, Reaction]:
        return reactions_of(self.user_choice.user)

    @property
    def options(self) -> Options:
        time = f"{self.given['day']}T{self.clock}"
        supposed = [(one.item, one.verdict) for one in self.reactions.values() if not one.event]
        return {"time": time, "context": self.context, "with_": self.present, "supposed": supposed}


def read_controls() -> TryControls:
    """Read the controls from the request.

    Without a time, start from the user's most common situation, or else from now.
    """
    given, directory = MultiDict[str, str](request.values), engine().directory
    who, known = choose_user(given.get("user")), directory.context_values()
    habits = engine().learned_profile(who.user or "").habits(_HABITS)
    owned = [device.name for device in engine().devices(who.user or "")]
    group = next(iter(directory.groups(who.user or "")), None)
    is_empty = not (directory.item_count() or directory.event_count())
    now = datetime.now(directory.zone(who.user))
    present = {"day": now.date().isoformat(), "minute": str(now.hour * 60 + now.minute // 30 * 30)}
    moments = [_moment(habit, now.date(), present) for habit in habits]
    opening = moments[0].controls if moments and not given.keys() - {"user", "why", "service"} else present
    for name, value in opening.items():
        given[name] = given.get(name) or value
    others = who.everyone or (directory.find_users("", group=group, size=_FEW_USERS).shown if group else [])
    others = [*others, *(Hit(id, None) for id in given.getlist("with") if id and id not in dict(others))]
    choices = {key: known.get(key, []) for key in (*MAIN_KEYS, *known) if key not in _IMPLIED}
    return TryControls(
        who,
        sorted(moments, key=lambda moment: int(moment.controls["minute"])),
        given,
        {key: values[:_MOST_CHOICES] for key, values in choices.items()},
        owned,
        [other for other in others if other.id != who.user],
        is_empty,
    )


def _moment(habit: UsualSituation, today: date, present: dict[str, str]) -> Preset:
    days = (today + timedelta(ahead) for ahead in range(7))
    day = next(day for day in days if habit.on_weekends in (None, day.weekday() >= 5))
    controls = present | {"day": day.isoformat()} | ({} if habit.hour is None else {"minute": str(habit.hour * 60)})
    controls |= {f"context.{key}": habit.context.get(key, "") for key in ("place", "companion")}
    controls |= {"context.latitude": "", "context.longitude": ""}
    when = ("" if habit.on_weekends is None else f"{day:%a}") + ("" if habit.hour is None else f" {habit.hour:02}:00")
    label = " · ".join(filter(None, [when.strip(), habit.context.get("place")]))
    return Preset(label or habit.context["companion"], controls)
