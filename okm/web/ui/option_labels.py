"""Names an option in a message by the field that the pages have for it."""

# The upload page's text fields, each with its label and its hint.
UPLOAD_OPTIONS = {
    "service": ("Service", "For rows that name none"),
    "user": ("User", "Whose it is, for an export, a calendar, or rows that name nobody."),
    "timezone": ("Time zone", "Of times that carry none"),
    "prefix": ("Id prefix", "To keep two sources apart"),
    "sheet": ("Sheet", "Of a workbook or an archive"),
    "rating_scale": ("Rating scale", "Such as 1:10"),
    "separator": ("Joins several values", "Besides |"),
    "columns": ("Column names", "With no header: a, b, c"),
    "missing": ("Means unknown", "Such as: 0, NA"),
}
_FIELDS = {name: label for name, (label, _) in UPLOAD_OPTIONS.items()}
_FIELDS |= {"set": "Columns to make", "match": "Events name items by", "day_first": "01/02/2024 is"}
BOXES = {
    "add": "It holds only additions",
    "allow_removals": "Yes, remove or replace",
    "keep_later": "Keep values that were set later",
    "mirror": "Withdraw the items that the file lacks",
}
_DAY_FIRST = {"true": "1 February", "false": "2 January"}


def in_the_page(name: str, value: str | None) -> str:
    """
    >>> in_the_page("map", "Code=id")
    '“id” beside the column “Code”'
    >>> in_the_page("rating_scale", "1:10")
    '“1:10” in the option “Rating scale”'
    """
    if name in BOXES:
        return f"the box “{BOXES[name]}”"
    if name == "map":
        theirs, _, ours = (value or "").rpartition("=")
        if not ours:
            return "“Treat it as”"
        return f"“{ours}” under “Treat it as”" if theirs in ("", "THEIRS") else f"“{ours}” beside the column “{theirs}”"
    field = f"the option “{_FIELDS.get(name) or name.replace('_', ' ').capitalize()}”"
    # A value in capitals, such as ID, only stands for what the reader will type.
    if value is None or (value.isalpha() and value.isupper()):
        return field
    return f"“{_DAY_FIRST[value] if name == 'day_first' else value}” in {field}"
