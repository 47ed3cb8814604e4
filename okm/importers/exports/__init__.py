"""The exports of other services. Each is declared in a TOML file here, in the form that layouts.py describes."""
