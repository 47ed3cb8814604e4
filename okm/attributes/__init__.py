"""What the graph knows of each item, in the forms that ranking and filters need.

    item_facts    the facts about items, from the path queries in queries/paths/
    closure       the further things that a value leads to
    words         the words of titles and descriptions
    index         all of those as weighted attributes, in arrays
    measures      the properties whose values are numbers
    embeddings    the operator's own vectors, and those of the sentence model
    labels        what things and properties are called
    matching      which items pass a filter

Nothing here reads events.
"""
