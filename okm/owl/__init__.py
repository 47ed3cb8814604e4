"""OWL as people keep it: files in every syntax, axioms that compare by meaning, and HermiT."""
