"""The options of a request that shape its list: filters, mixing, similar items, groups and exploration."""
