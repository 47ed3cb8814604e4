"""One context's inference: the compiled rules against HermiT, on the shipped rules and a made-up home."""

import statistics

import rdflib

import okm
from benchmarks.timing import latencies, machine, show, summary
from okm.editing.agreement import Comparison
from okm.engine import Engine
from okm.rdf.vocabulary import PREFIXES
from okm.reasoning.sample_contexts import Sampler
from okm.reasoning.stored_rules import stored_reasoner

CONTEXTS, HERMIT_RUNS = 500, 5
HOME = """
    place:sofa a okm:Location ; okm:within place:home .
    place:home a okm:Location ; okm:within place:city ; okm:centreLatitude 37.5 ; okm:centreLongitude 127.0 .
    place:city a okm:Location .
    device:watch a okm:Device ; okm:outputModality modality:text , modality:audio .
    device:tv a okm:Device ; okm:outputModality modality:video .
    network:pager a okm:Network ; okm:bandwidthKbps 3.999 .
    network:cellular a okm:Network ; okm:bandwidthKbps 50.0 ; okm:isMetered true .
    network:fibre a okm:Network ; okm:bandwidthKbps 100000.0 .
    user:ada a okm:User ; okm:id "ada" ; okm:knows user:ben .
    user:ben a okm:User ; okm:id "ben" .
"""


def add_served_household(engine: Engine) -> None:
    prefixes = "".join(f"@prefix {name}: <{iri}> . " for name, iri in PREFIXES.items())
    engine.import_graph(rdflib.Graph().parse(data=prefixes + HOME, format="turtle"))


def main() -> None:
    show("machine", machine())
    with okm.open(None) as engine:
        add_served_household(engine)
        knowledge = engine.workspace.knowledge
        reasoner, comparison = knowledge[stored_reasoner], Comparison(knowledge, timeout=300)
        contexts = Sampler(reasoner, knowledge.reader).contexts(CONTEXTS)
        show("all shipped rules, a context not seen before", summary(latencies(reasoner.infer, contexts)))
        show("all shipped rules, a context seen before", summary(latencies(reasoner.infer, contexts)))

        shared = comparison.contexts(CONTEXTS)
        compiled = latencies(comparison.by_rules, shared)
        hermit = statistics.median(latencies(lambda context: comparison.by_hermit([context]), shared[:HERMIT_RUNS]))
        show("the rules that HermiT can run, compiled, nothing remembered", summary(compiled))
        show("the same in HermiT, one context a run, Java's start included", f"median {hermit:,.0f} ms")
        show("ratio", f"{hermit / statistics.median(compiled):,.0f} times")

        agreements = []
        (batched,) = latencies(lambda count: agreements.append(comparison.run(count)), [CONTEXTS])
        (found,) = agreements
        each = batched / found.contexts
        show("HermiT in batches, for each context", f"{each:,.1f} ms ({each / statistics.median(compiled):,.0f} times)")
        show("agreement", f"{found.contexts} contexts, {found.facts:,} facts, {len(found.disagreements)} disagreements")


if __name__ == "__main__":
    main()
