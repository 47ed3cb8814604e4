"""RDF as okm handles it: terms, the vocabulary, and the graphs and IRIs of a workspace."""
