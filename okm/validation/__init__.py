"""SHACL: the shapes in ontology/ guard every write."""
