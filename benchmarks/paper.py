"""The okm method on the UCI sets that Moon 2009 reports, and on real check-ins."""

import runpy

import okm
from benchmarks.timing import SHARED, show
from tests.recommend.methods.test_okm_method import accuracy, balance_scale, credit_approval, uci

if __name__ == "__main__":
    show("Credit Approval, 653 complete rows", f"{accuracy(credit_approval(SHARED), seed=0):.1%}")
    shuffles = [accuracy(balance_scale(SHARED), seed) for seed in range(10)]
    show("Balance Scale, mean of 10 shuffles", f"{sum(shuffles) / len(shuffles):.1%}")
    for name in ("adult+stretch", "adult-stretch", "yellow-small"):
        show(f"Balloons, {name}", f"{accuracy(uci(SHARED / f'data/uci-balloons/{name}.data', range(4), 4), 0):.1%}")
    places = SHARED / "bench/places"
    with okm.open(None) as engine:
        for kind in ("items", "events"):
            engine.import_files(kind, places / f"{kind}.csv")
        answers = engine.answers("services", places / "requests.csv", method="okm")
        rankings = [[result.id for result in answer.results] for answer in answers]
    score = runpy.run_path(str(SHARED / "bench/score.py"))["score"]
    show("places, the right service first", f"{score(places, 'services', rankings)['top1']:.1%}")
