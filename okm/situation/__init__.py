"""From the context of a request to its situation: what is given, what is stored, and what the rules infer."""
