"""Makes core files."""

from __future__ import annotations

from pathlib import Path

from support.process import Argument, execute, output_of
from support.project import require

GDB = ("-q", "-batch", "-nx", "-iex", "set debuginfod enabled off")


def gcore(pid: int, folder: Path) -> Path:
    core = folder / "gcore"
    output_of(require("gdb"), *GDB, "--readnever", "-p", pid, "-ex", f"gcore {core}")
    return core


def kernel_core(folder: Path, *command: Argument) -> Path:
    """The core file of a command that crashes. gdb writes it where the kernel's go elsewhere."""
    place = folder / "crash"
    place.mkdir()
    execute("sh", "-c", 'ulimit -c unlimited; exec "$@"', "sh", *command, cwd=place)
    if not any(place.glob("core*")):
        steps = ["-ex=set startup-with-shell off", "-ex=run", "-ex=gcore core"]
        output_of(require("gdb"), *GDB, *steps, "--args", *command, cwd=place)
    return next(place.glob("core*"))
