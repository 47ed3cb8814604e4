"""Starts and stops experiments, and reports on them. `okm.recommend.arms` applies the one that is running."""
