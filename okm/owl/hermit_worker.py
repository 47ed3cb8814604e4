"""The process in which owlready2 runs HermiT: N-Triples in, the inferred N-Triples out.

owlready2 has no time limit, prints warnings, keeps global state and leaves temporary files behind after
a failure. A process of its own contains all four.
"""

import io
import os
import signal
import sys

INCONSISTENT, REFUSED = 3, 4
GRACE_SECONDS = 5
LONGEST_ALARM = 10**6


def _end_after(seconds: float) -> None:
    """The caller ends this process group when time is up, unless the caller was killed first."""
    if sys.platform != "win32":
        signal.signal(signal.SIGALRM, lambda *_: os.killpg(os.getpid(), signal.SIGKILL))
        signal.alarm(int(min(seconds, LONGEST_ALARM)) + GRACE_SECONDS)


def main() -> int:
    import owlready2

    _end_after(float(sys.argv[2]))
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
