"""The round trip through an ontology editor: export, diff, apply, roll back, and reason with HermiT."""
