"""A user's rights over their data: export and erasure."""
