"""The hybrid score of Yu and others 2006."""
