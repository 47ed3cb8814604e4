"""The default ranking: a weighted sum of signals, whose weights are fitted on the workspace's own history."""
