"""The home page: several rows for one user, with nothing twice.

row_definitions.py   reads the rows from the graph
pins.py              the items that an editor has put in a row
row_methods.py       what each kind of row offers, with trending.py and last_choice.py
page.py              scores the user's candidates once, shares out the items, and orders the rows
"""
