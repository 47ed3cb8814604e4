"""Compiled code is kept on disk, is made again when anything in it changes, and is not loaded without need."""

import gc
import os
import subprocess
import sys

import numpy as np
import pytest
from numba.core.runtime import _nrt_python, rtsys

from okm.recommend.blend.scoring import read_scores
from okm.recommend.ranking import _top

CALLER = """
from callee import doubled
from okm.compiling import compiled

@compiled
def answer(value: int) -> int:
    return doubled(value) + 1
"""
CALLEE = """
from okm.compiling import helper

FACTOR = {}

@helper
def doubled(value):
    return FACTOR * value
"""


def python(code, folder, **environment):
    environment = os.environ | {"PYTHONPATH": str(folder), "PYTHONDONTWRITEBYTECODE": "1"} | environment
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=True)
    return done.stdout.strip(), done.stderr


@pytest.mark.slow
def test_code_is_compiled_once_and_again_when_a_callee_changes(tmp_path):
    def run(*folders):
        chosen = f"m.folders = lambda: [*map(pathlib.Path, {[*map(str, folders)]})]"
        code = f"import pathlib, okm.compiling.machine_code as m; {chosen}; import caller; print(caller.answer(20))"
        return python(code, tmp_path)

    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(2))
    # Nothing can be made under a file, as in a read-only package.
    unwritable, cache = tmp_path / "caller.py" / "cache", tmp_path / "cache"
    printed, said = run(unwritable, cache)
    assert (printed, said.count("this is done once")) == ("41", 1)
    assert run(unwritable, cache) == ("41", "")

    (tmp_path / "callee.py").write_text(CALLEE.format(3))
    assert run(cache)[0] == "61"
    for saved in cache.iterdir():
        saved.write_bytes(saved.read_bytes()[:-100])
    assert run(cache)[0] == "61"
    assert "set NUMBA_CACHE_DIR" in run(unwritable)[1]


def test_work_that_ranks_nothing_does_not_import_numba(tmp_path):
    code = """
import sys, okm
with okm.open(None) as engine:
    engine.put("items", [{"id": "a", "genre": "jazz"}])
    engine.feedback("ada", item="a")
    engine.export()
print("numba" in sys.modules)
"""
    assert python(code, tmp_path)[0] == "False"


def test_an_argument_of_another_type_is_refused():
    values, codes = np.array([1.0, 3.0, 2.0]), np.arange(3)
    assert _top(values, codes, codes, 2)[0].tolist() == [1, 2]
    assert _top(np.arange(9.0)[::9], codes[:1], codes, 2)[0].tolist() == [0]
    for wrong in (codes, np.arange(6.0)[::2], values.reshape(3, 1), values.tolist(), None):
        with pytest.raises(TypeError, match="takes a contiguous array"):
            _top(wrong, codes, codes, 2)
    with pytest.raises(TypeError, match="takes a Batch"):
        read_scores(values, 0)


def test_requests_leave_no_compiled_memory_behind(engine):
    engine.record([{"user": f"user{number % 3}", "item": f"film{number % 7}"} for number in range(20)])
    engine.recommend("user1")
    gc.collect()
    _nrt_python.memsys_enable_stats()
    try:
        before = rtsys.get_allocation_stats()
        engine.recommend("user1")
        gc.collect()
        after = rtsys.get_allocation_stats()
    finally:
        _nrt_python.memsys_disable_stats()
    assert after.mi_alloc - before.mi_alloc == after.mi_free - before.mi_free > 0
