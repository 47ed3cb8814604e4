"""okm: which service, then which content, in what form, and why."""
