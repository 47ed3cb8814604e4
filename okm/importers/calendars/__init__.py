"""The importer of iCalendar files."""
