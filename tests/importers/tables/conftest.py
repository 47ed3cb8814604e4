import re

import pytest

from okm.errors import InputError

# Made-up programmes.
GUIDE = """<tv><channel id="one"/>
<programme channel="one" start="20270104190000 +0000" stop="20270104200000 +0000">
  <title>Deep Sky</title><sub-title>Comets</sub-title><category>Documentary</category></programme>
<programme channel="one" start="20270105190000 +0000" stop="20270105200000 +0000">
  <title>Deep Sky</title><sub-title>Moons</sub-title><category>Documentary</category></programme>
<programme channel="one" start="20270105200000 +0000" stop="20270105210000 +0000">
  <title>Bake Along</title><sub-title>Bread</sub-title><category>Cooking</category></programme>
<programme channel="one" start="20270105210000 +0000" stop="20270105220000 +0000">
  <title>Evening Report</title><category>News</category></programme>
</tv>"""


def refused(message):
    return pytest.raises(InputError, match=re.escape(message))


def events(engine, user="u"):
    return engine.export_user(user)["events"]
