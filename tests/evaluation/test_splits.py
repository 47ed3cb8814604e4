from collections import Counter
from datetime import UTC

import numpy as np
import pytest

from okm.errors import InputError
from okm.evaluation.design import Design
from okm.evaluation.held_out_requests import questions
from okm.evaluation.splits import split
from okm.model import RequestParams
from tests.evaluation.histories import dropping, fill, habits


def asked(engine, step="contents", **options):
    with engine.workspace.turn() as knowledge:
        parts = split(knowledge, Design(**options), UTC)
        return questions(knowledge, parts, step, 10_000, np.random.default_rng(0))[0]


def test_each_users_latest_are_held_out_whatever_the_order_of_the_file(engine, load):
    load(
        "events",
        """
        user,item,time
        ann,last,2026-01-09T10:00Z
        ann,first,2026-01-01T10:00Z
        ann,untimed,
        bob,b1,2025-01-01T10:00Z
        bob,b2,2025-01-02T10:00Z
        cy,only,2026-02-01T10:00Z
        """,
    )
    assert [(q.user, *q.truth, q.history) for q in asked(engine)] == [("ann", "last", 2), ("bob", "b2", 1)]
    late = asked(engine, since="2026-01-05")
    assert [(q.user, *q.truth, q.history) for q in late] == [("ann", "last", 2), ("cy", "only", 0)]
    with pytest.raises(InputError, match=r"no event is after 2030-01-01.*between 2025-01-01.* and 2026-02-01"):
        asked(engine, since="2030-01-01")


def test_only_new_and_welcome_choices_are_asked_for(engine, load):
    load(
        "events",
        """
        user,item,time,action,rating
        ann,begun,2026-01-01T10:00Z,select,
        ann,again,2026-01-01T11:00Z,select,
        ann,begun,2026-01-02T09:00Z,finish,
        ann,hated,2026-01-02T10:00Z,select,
        ann,hated,2026-01-02T10:05Z,dislike,
        ann,poor,2026-01-02T11:00Z,,1
        ann,good,2026-01-02T12:00Z,,5
        ann,again,2026-01-02T13:00Z,select,
        ann,again,2026-01-02T15:00Z,finish,
        """,
    )
    assert [(*q.truth, q.is_repeat) for q in asked(engine, since="2026-01-02")] == [("good", False), ("again", True)]


def test_one_list_of_contents_serves_an_hour_and_each_service_is_a_request(engine, load):
    load(
        "events",
        """
        user,item,service,time
        ann,a,TV,2026-01-01T10:00Z
        ann,b,TV,2026-01-02T10:00Z
        ann,c,Music,2026-01-02T10:30Z
        ann,d,TV,2026-01-09T10:00Z
        """,
    )
    assert [q.truth for q in asked(engine, since="2026-01-02")] == [{"b", "c"}, {"d"}]
    assert [q.truth for q in asked(engine, "services", since="2026-01-02")] == [{"TV"}, {"Music"}, {"TV"}]


def test_folds_ask_every_choice_once_and_share_each_user_out_evenly(engine, tmp_path):
    fill(engine, tmp_path, habits(users=3, days=20))
    found = asked(engine, folds=4)
    assert Counter((q.user, q.fold) for q in found) == {(f"u{user}", fold): 5 for user in range(3) for fold in range(4)}
    assert found == asked(engine, folds=4) != asked(engine, folds=4, seed=1)


def test_the_ratings_of_one_item_in_several_contexts_share_a_fold(engine, load):
    rows = [f"ann,i{item},5,{place}" for item in range(8) for place in ("home", "work", "gym")]
    load("events", "\n".join(["user,item,rating,place", *rows]))
    found = [(item, q.fold) for q in asked(engine, folds=4) for item in q.truth]
    assert (len(found), len(set(found))) == (24, 8)


@pytest.mark.parametrize(
    ("time", "clock"),
    [
        ("2026-01-05T23:30-05:00", {"hour": 23, "weekday": "monday"}),
        ("2026-01-05", {"weekday": "monday"}),
        ("", {}),
    ],
)
def test_a_request_is_made_in_the_events_own_situation(engine, load, time, clock):
    load("events", f"user,item,time,place\nann,a,,work\nann,b,{time},home")
    (question,) = asked(engine)
    with engine.workspace.turn() as knowledge:
        shown = question.request(knowledge, RequestParams(), UTC).situation.shown
    assert {key: shown[key] for key in ("place", "hour", "weekday") if key in shown} == {"place": "home", **clock}


def test_since_needs_times(engine, tmp_path):
    fill(engine, tmp_path, dropping("time", habits(users=2, days=3)))
    with pytest.raises(InputError, match=r"no event has a time.*folds=5"):
        asked(engine, since="2026-01-02")
