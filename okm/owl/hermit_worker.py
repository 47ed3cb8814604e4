"""The process in which owlready2 runs HermiT: N-Triples in, the inferred N-Triples out.

owlready2 has no time limit, prints warnings, keeps global state and leaves temporary files behind after
a failure. A process of its own contains all four.
"""

import io
import sys

INCONSISTENT, REFUSED = 3, 4


def main() -> int:
    import owlready2

    results = sys.stdout.buffer
    sys.stdout = sys.stderr
    owlready2.JAVA_EXE = sys.argv[1]
    world = owlready2.World()
    stated = io.BytesIO(sys.stdin.buffer.read())
    world.get_ontology("http://okm.invalid/stated").load(fileobj=stated, format="ntriples")
    inferred = world.get_ontology("http://okm.invalid/inferred")
    try:
        owlready2.sync_reasoner_hermit(inferred, infer_property_values=True, debug=0)
    except owlready2.OwlReadyInconsistentOntologyError:
        return INCONSISTENT
    except owlready2.OwlReadyJavaError as error:
        print(error)
        return REFUSED
    inferred.save(results, format="ntriples")
    return 0


if __name__ == "__main__":
    sys.exit(main())
