import shutil

from tests.web.crashes import Crashes


def test_a_killed_server_loses_nothing_that_it_acknowledged(household_folder, tmp_path):
    """benchmarks/server.py does twenty rounds, and checks after each."""
    crashes = Crashes(shutil.copytree(household_folder, tmp_path / "home"))
    for round in range(2):
        crashes.kill_once(round)
    assert crashes.check() >= len(crashes.acknowledged) > 0
