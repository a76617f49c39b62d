"""Runs the small programs that print what the analyzer's lower layers know."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from support.compiler import analyzer_driver
from support.process import Argument, execute
from support.project import ROOT, SANITIZED_BUILD

SUBJECTS = ROOT / "testcases" / "subjects"


def driver_path(name: str) -> Path:
    return analyzer_driver(SANITIZED_BUILD, ROOT / "testcases" / "drivers" / f"{name}.c")


def ask(name: str, *arguments: Argument, cwd: Path = ROOT) -> list[Any]:
    """The JSON values that a driver prints, one a line."""
    done = execute(driver_path(name), *arguments, cwd=cwd)
    if done.status != 0:
        raise AssertionError(f"the driver failed:\n{done}")
    return [json.loads(line) for line in done.stdout.splitlines()]
