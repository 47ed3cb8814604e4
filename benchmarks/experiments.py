"""Does an experiment's report find a real difference, and none where the arms are the same?

Made-up users each love one genre. They are shown five results, and choose each by chance: more often if it is of their
genre, and some users far more often than others. The arms, the lists, the events and the reports are all okm's own.

python -m benchmarks.experiments [--runs 20] [--users 200]
"""

import argparse
from collections import Counter

import numpy as np

import okm
from benchmarks.timing import show

_GENRES, _ITEMS, _SHOWN = 8, 800, 5
_CHANCE_IF_LOVED, _CHANCE_OTHERWISE = 0.35, 0.08


def verdicts(treatment: dict[str, str], runs: int, users: int, seed: int) -> Counter[str]:
    """One experiment after another in one workspace. Each has its own name, and so its own arms."""
    random, found = np.random.default_rng(seed), Counter[str]()
    appetite = random.uniform(0.2, 1.8, users)
    with okm.open(None) as engine:
        engine.put("items", [{"id": str(n), "service": "Films", "genre": f"g{n % _GENRES}"} for n in range(_ITEMS)])
        loved = random.integers(_ITEMS // _GENRES, size=(users, 3)) * _GENRES + np.arange(users)[:, None] % _GENRES
        engine.record([{"user": str(user), "item": str(item)} for user in range(users) for item in loved[user]])
        for run in range(runs):
            name, events = f"run {seed}.{run}", []
            engine.start_experiment(name, treatment)
            for user in range(users):
                answer = engine.recommend_contents(str(user), limit=_SHOWN, reasons=False)
                for result in answer.results:
                    event = {"user": str(user), "item": result.id, "answer": answer.id}
                    events.append({**event, "action": "impression"})
                    chance = _CHANCE_IF_LOVED if int(result.id) % _GENRES == user % _GENRES else _CHANCE_OTHERWISE
                    if random.random() < chance * appetite[user]:
                        events.append({**event, "action": "select"})
            engine.record(events)
            engine.stop_experiment(name)
            found[engine.experiment_report(name)["verdict"]] += 1
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--users", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    for name, method, runs in (("the same", "blend", options.runs), ("popular against the blend", "popular", 5)):
        found = verdicts({"method": method}, runs, options.users, options.seed)
        show(f"arms: {name}", ", ".join(f"{verdict} in {count} of {runs}" for verdict, count in found.most_common()))


if __name__ == "__main__":
    main()
