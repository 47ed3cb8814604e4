"""Measures the methods on a workspace's own history, by running the serving code on a copy of it."""
