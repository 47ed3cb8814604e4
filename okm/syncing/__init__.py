"""Keeps okm in step with media servers. Start at `sync_run.py`. `jellyfin.py` and `subsonic.py` read a server."""
