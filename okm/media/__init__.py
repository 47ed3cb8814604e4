"""Media files on disk: what they hold, and the folders that they may be served from."""
