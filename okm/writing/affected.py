"""What a change affects: the keys that views must fetch again, and what must be learned again."""

from okm.knowledge.broadcasts import GUIDE
from okm.knowledge.log import BACKGROUND, Touched
from okm.learning.learned_graphs import LearningScope
from okm.rdf.terms import text_of
from okm.rdf.vocabulary import OKM
from okm.writing.delta import Delta
from okm.writing.inference import Inferred

# For each class: the kind of key, and the property that leads to the key where it is not the individual itself.
_KEYS = {
    OKM.Event: ("commit", OKM.recordedIn),
    OKM.Situation: ("situation", None),
    OKM.Content: ("item", None),
    OKM.Variant: ("item", OKM.variantOf),
    GUIDE.Broadcast: ("item", GUIDE.broadcastOf),
    OKM.User: ("user", None),
    OKM.Group: ("user", None),
    OKM.Preference: ("user", OKM.heldBy),
}
# The facts about an item that what is learned from its events depends on.
_LEARNED_FROM = (OKM.service, OKM.durationSeconds)


def affected_by(delta: Delta, inferred: Inferred, last_ordinal: int) -> tuple[Touched, LearningScope | None, bool]:
    """What is touched, the scope of relearning (None for all), and whether there is anything to relearn."""
    subjects = {quad[0] for quad in inferred.remove | inferred.add}
    only_inferred = delta.stored(subjects - delta.after.keys())
    delta.look_up_types(subjects)
    touched = Touched(whole={BACKGROUND} if inferred.background_changed else set())
    touched.add("commit", [delta.commit] if delta.events else [])
    users = set(map(text_of, delta.events.values(OKM.user)))
    moved = {quad[0] for quad in inferred.remove | inferred.add if quad[1] == OKM.durationSeconds}
    rewrites = services = False
    for subject in [*delta.after, *(subjects - delta.after.keys())]:
        before = delta.before.get(subject) or only_inferred.get(subject, {})
        after = delta.after.get(subject, before)
        classes = delta.classes_of(subject) | delta.classes_before(subject) if before else delta.classes_of(subject)
        if OKM.Event in classes and not before and users:
            users.update(map(text_of, after[OKM.user]))
            continue
        keyed = [_KEYS[kind] for kind in classes if kind in _KEYS]
        if not keyed and (OKM.user in before or OKM.user in after):
            keyed = [("user", OKM.user)]  # a part of a user, such as a presence, a schedule or a playlist
            touched.add("part", [subject])
        for kind, link in keyed:
            touched.add(kind, [*before.get(link, ()), *after.get(link, ())] if link else [subject])
        if OKM.Condition in classes:
            touched.whole.update(["user"] if before else [])
        elif not keyed:
            touched.add("term", [subject])
        if OKM.Event in classes:
            users.update(map(text_of, after.get(OKM.user, ())))
        if (
            OKM.Content in classes
            and before
            and any({*before.get(p, ())} != {*after.get(p, ())} for p in _LEARNED_FROM)
        ):
            moved.add(subject)
        services |= OKM.Service in classes
        rewrites |= bool(before) and (OKM.Event in classes or OKM.Situation in classes)
        rewrites |= OKM.value in before or OKM.value in after
    scope = None if rewrites else LearningScope(last_ordinal, users, moved)
    return touched.bounded(), scope, bool(rewrites or users or moved or services)
