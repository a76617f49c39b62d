"""Runs one build of exitsan in a test's own folder."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support.process import Argument, Completed, Environment, execute
from support.project import Build
from support.report import Outcome

SANITIZER_REPORT = re.compile(r"ERROR: \w+Sanitizer|: runtime error: ")


@dataclass(frozen=True)
class Exitsan:
    """Keywords that are not named here (cwd, env, stdin, limit) are those of execute()."""

    build: Build
    folder: Path

    @property
    def path(self) -> Path:
        return self.build.file("exitsan")

    @property
    def library(self) -> Path:
        return self.build.file("libexitsan.so")

    def __call__(self, *arguments: Argument, **how: Any) -> Completed:
        """Runs exitsan with exactly these arguments."""
        how.setdefault("cwd", self.folder)
        done = execute(self.path, *arguments, **how)
        if self.build.sanitized and SANITIZER_REPORT.search(done.stderr):
            raise AssertionError(f"a sanitizer found a fault in exitsan:\n{done}")
        return done

    def run(self, *command: Argument, options: Sequence[Argument] = (), **how: Any) -> Outcome:
        records = self._new_folder() / "records"
        return self._outcome(
            "run", [f"--records={records}", *options, "--", *command], records, how
        )

    def report(self, *paths: Path, options: Sequence[Argument] = (), **how: Any) -> Outcome:
        return self._outcome("report", [*options, *paths], paths[0], how)

    def attach(self, pid: int, options: Sequence[Argument] = (), **how: Any) -> Outcome:
        return self._outcome("attach", [*options, pid], self._new_folder(), how)

    def preload(self, records: Path, *options: str) -> Environment:
        """The environment in which a program only records, with no supervisor."""
        pairs = " ".join([f"records={records}", *options])
        return {"LD_PRELOAD": str(self.library), "EXITSAN_OPTIONS": pairs}

    def _new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(prefix="outcome-", dir=self.folder))

    def _outcome(
        self, verb: str, arguments: Sequence[Argument], records: Path, how: dict[str, Any]
    ) -> Outcome:
        json_file = self._new_folder() / "report.json"
        done = self(verb, f"--json={json_file}", *arguments, **how)
        return Outcome(**vars(done), json_file=json_file, records=records)
