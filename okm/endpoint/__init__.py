"""Users' SPARQL on a workspace: queries, updates and the graph store."""
