"""How much an event in one hour of the week says about another hour."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

HOUR, DAY = 3600.0, 86400.0

# A slot is a weekday (Monday is 0) and an hour. Either may be unknown.
NO_HOUR, NO_WEEKDAY = 24, 7
HOURS = NO_HOUR + 1
SLOTS = (NO_WEEKDAY + 1) * HOURS
NO_SLOT = SLOTS - 1
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

KERNELS = ("hour", "hours", "hour_weekpart", "hours_weekpart", "hour_weekday", "hours_weekday", "weekpart")
"""Ways in which two slots can be alike. "hour" falls off within an hour or two, and "hours" within five."""
_DAY_STARTS = 4

# A circumstance is something that a past event can share with a request. Each has one bit of an event's
# `circumstances`: these four, and then one for each context dimension.
SAME_HOUR, SAME_HOUR_AND_WEEKDAY, SAME_WEEKDAY, SAME_WEEKPART = range(4)
FIRST_DIMENSION, MAX_CIRCUMSTANCES = 4, 63


def _tables() -> tuple[NDArray[np.float32], NDArray[Any]]:
    weekday, hour = np.divmod(np.arange(SLOTS), HOURS)
    timed, dated = (np.outer(known, known) for known in (hour != NO_HOUR, weekday != NO_WEEKDAY))
    apart = np.abs((hour[:, None] - hour + 12) % 24 - 12)
    narrow, wide = timed * 0.35**apart, timed * np.exp(-0.5 * (apart / 2.5) ** 2)
    day = (weekday - (hour < _DAY_STARTS)) % 7
    same_day, same_part = dated & (day[:, None] == day), dated & ((day[:, None] > 4) == (day > 4))
    kernels = [narrow, wide, narrow * same_part, wide * same_part, narrow * same_day, wide * same_day, same_part]
    about, same_weekday = timed & (apart <= 1), dated & (weekday[:, None] == weekday)
    shared = (
        about << SAME_HOUR
        | (about & same_weekday) << SAME_HOUR_AND_WEEKDAY
        | same_weekday << SAME_WEEKDAY
        | (dated & ((weekday[:, None] > 4) == (weekday > 4))) << SAME_WEEKPART
    )
    return np.stack(kernels, 2).astype(np.float32), shared.astype(np.int8)


# ALIKE[slot, slot, kernel] is from 0 to 1, for the features. SHARED[slot, slot] has the bits of the circumstances.
ALIKE, SHARED = _tables()


def circumstance_texts(slot: int) -> list[str]:
    """The four circumstances of the clock, in words."""
    weekday, hour = divmod(slot, HOURS)
    day = "" if weekday == NO_WEEKDAY else f"on {WEEKDAYS[weekday].title()}s"
    around = f"around {hour:02}:00"
    return [around, f"{day} {around}".strip(), day, "at weekends" if weekday in (5, 6) else "on weekdays"]
