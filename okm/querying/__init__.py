"""Runs SPARQL that okm did not write. Worker processes import these files, so all but sandbox.py stay light."""
