"""Single users, items, preferences and devices: reading, finding and changing them."""
