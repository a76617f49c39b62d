"""Makes the harnesses' first inputs from real runs of the test programs.

Usage, from testcases/: python3 -m fuzz.seeds FOLDER
"""

from __future__ import annotations

import struct
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from support.compiler import GCC
from support.directives import read_programs
from support.programs import build, environment
from support.project import BUILD, PROGRAMS
from support.report import Outcome
from support.tool import Exitsan

SEPARATOR = b"\n--8<--\n"
USED_OFFSET = 16
MAX_SEED_SIZE = 48 << 10
OPTIONS = (
    "json=a.json:hang-timeout=250ms,provoke=threads,memory pool='a,b,c,d' verbose=1\0prog",
    "\0--repeat\0" + "20\0-j4\0--fail-on=warning\0--error-exitcode=3\0--\0prog\0-v",
    'log-file="a b"\0--pool=a,b,c,d\0--teardown\0f\0--timeout=1.5m\0--color=never\0--provoke',
    "\0--sarif=-\0--junit=j\0--html=h\0--baseline=b\0--suppressions=s\0--gen-suppressions",
    "\0--debug-dir=d\0--debuginfod\0--source-dir=s\0--records=r\0--version\0-h\0--jsno",
)
SUPPRESSIONS = (
    b"# a comment\nlock-after-destroy:Registry::*\r\ncrash:^libregistry.so*$\n*:src/*.cpp\n",
    "unjoined-thread:w\u00f6rker\n".encode("utf-16"),
    "shutdown-hang:*a*b$\rstuck:x".encode("utf-8-sig"),
)


def bundles(outcome: Outcome) -> Iterable[bytes]:
    """Each record without its unwritten end, and the files beside it, as fuzz_records.c asks."""
    shared = [
        b"".join(path.read_bytes() for path in outcome.records.glob(pattern))
        for pattern in ("*.slots", "*.run")
    ]
    for path in outcome.records.glob("*.record"):
        record, snapshot = path.read_bytes(), path.with_suffix(".snapshot")
        (used,) = struct.unpack_from("<Q", record, USED_OFFSET)
        own = [record[:used], snapshot.read_bytes() if snapshot.exists() else b""]
        yield SEPARATOR.join([*own, *shared])


def write_seeds(folder: Path, sources: Iterable[Path]) -> None:
    """Fills a folder for each harness."""

    def save(harness: str, name: str, seeds: Iterable[bytes]) -> None:
        (folder / harness).mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seeds):
            if len(seed) <= MAX_SEED_SIZE:
                (folder / harness / f"{name}-{number}").write_bytes(seed)

    save("options", "seed", (text.encode() for text in OPTIONS))
    save("suppressions", "seed", SUPPRESSIONS)
    for source in sources:
        program = read_programs(source)[0]
        with tempfile.TemporaryDirectory() as scratch:
            outcome = Exitsan(BUILD, Path(scratch)).run(
                build(program, GCC), options=program.words["OPTIONS"], env=environment(program)
            )
            save("records", source.stem, bundles(outcome))
            save("reports", source.stem, [outcome.json_file.read_bytes()])


if __name__ == "__main__":
    everything = sorted(PROGRAMS.glob("*/*.c*"))
    write_seeds(Path(sys.argv[1]), (p for p in everything if not p.name.startswith("clean_")))
