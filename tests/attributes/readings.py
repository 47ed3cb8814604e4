"""An index of attributes as plain data that does not depend on its codes."""


def read_attributes(attributes):
    postings, items, lists = attributes.postings, {}, {}
    for item, (start, _, end) in enumerate(attributes.spans.tolist()):
        entries = [
            (attributes.names[code], attributes.paths[path], weight, float(attributes.shares[code]))
            for code, path, weight in attributes.entries[start:end].tolist()
            if attributes.shares[code]
        ]
        if entries:
            items[item] = entries
    for code in attributes.shares.nonzero()[0].tolist():
        main = postings.items[slice(*postings.starts[code : code + 2])] if code + 1 < len(postings.starts) else []
        listed = [item for item in main if not postings.edited[item]]
        listed += list(postings.edited_items[postings.edited_attributes == code])
        lists[attributes.names[code]] = sorted(map(int, listed), key=postings.priority.__getitem__)
    measures = {each.iri: (each.items.tolist(), each.level_starts().tolist()) for each in attributes.measures}
    return {"items": items, "lists": lists, "measures": measures, "digest": attributes.digest}
