"""The ranking methods of the five papers, and two baselines. registry.py lists them."""
