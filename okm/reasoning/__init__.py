"""Forward chaining: SWRL, OWL axioms and SPARQL rules, compiled to SPARQL and run to a fixpoint."""
