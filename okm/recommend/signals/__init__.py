"""One file for each signal."""
