"""A short, seeded run of each libFuzzer harness. scripts/fuzz runs them for longer."""

import re

import pytest

from fuzz.seeds import write_seeds
from support.process import execute
from support.project import FUZZ_BUILD, PROGRAMS

RUNS = {"records": 300, "options": 5000, "suppressions": 5000, "reports": 300}
SOURCES = ["locks/in_dead_static.cpp", "hangs/zmq_socket_left_open.c", "unload/stale_pointer.c"]


@pytest.mark.parametrize("name", RUNS)
def test_a_harness_finds_nothing(name, tmp_path):
    write_seeds(tmp_path, [PROGRAMS / source for source in SOURCES])
    assert any((tmp_path / name).iterdir())
    harness = FUZZ_BUILD.file(f"fuzz_{name}")
    flags = ["-seed=1", f"-runs={RUNS[name]}"]
    done = execute(harness, *flags, name, cwd=tmp_path, env={"G_SLICE": "always-malloc"}, limit=300)
    assert done.status == 0, str(done)
    first, last = (
        int(re.search(rf"{stage} +cov: (\d+)", done.stderr)[1]) for stage in ("INITED", "DONE")
    )
    assert last > first, "the mutations reach no new code"
