"""Named queries in, typed values out. All of it is a cache of the store."""
