"""The client that `okm.connect` returns. It imports no part of the engine, so it loads quickly."""
