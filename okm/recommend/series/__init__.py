"""Series, sequels and partly played items: what comes next for a user, and in which order a list offers episodes."""
