"""Commands in a process group of their own, under a time limit that ends the whole group."""

from __future__ import annotations

import contextlib
import os
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

Argument = str | Path | int
# Added to the test's own environment; None removes a variable.
Environment = Mapping[str, str | None]

TIME_LIMIT_S = 60.0
POLL_S = 0.003
# These would change what exitsan does, or whose test it says that a process is.
HIDDEN_VARIABLES = (
    "EXITSAN_",
    "PYTEST_",
    "GITHUB_",
    "DEBUGINFOD_",
    "LD_PRELOAD",
    "NO_COLOR",
)


@dataclass(frozen=True)
class Completed:
    """How a command ended. A negative status is the signal that killed it."""

    command: list[str]
    pid: int
    status: int
    stdout: str
    stderr: str

    @property
    def words(self) -> str:
        """All output on one line. Where a report breaks its lines depends on paths and pids."""
        return " ".join((self.stdout + self.stderr).split())

    def __str__(self) -> str:
        return (
            f"$ {shlex.join(self.command)}\nstatus {self.status}\n"
            f"--- stdout\n{self.stdout}--- stderr\n{self.stderr}"
        )


def wait_until(condition: Callable[[], object], what: str, limit: float = TIME_LIMIT_S) -> None:
    deadline = time.monotonic() + limit
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {limit:g} s for {what}")
        time.sleep(POLL_S)


def _environment(changes: Environment) -> dict[str, str]:
    kept = {key: text for key, text in os.environ.items() if not key.startswith(HIDDEN_VARIABLES)}
    changed = dict([*kept.items(), *changes.items()])
    return {key: text for key, text in changed.items() if text is not None}


def _contents(file: IO[bytes]) -> str:
    """Reads without moving the offset, which the running command shares."""
    data = os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0)
    return data.decode(errors="surrogateescape")


class Process:
    """A running command. Its output goes to files, so no descendant can hold a pipe open."""

    def __init__(
        self,
        command: Sequence[Argument],
        *,
        cwd: Path | None = None,
        env: Environment | None = None,
        stdin: str = "",
    ) -> None:
        self.command = [str(argument) for argument in command]
        with contextlib.ExitStack() as files:
            source = files.enter_context(tempfile.TemporaryFile())
            self._stdout = files.enter_context(tempfile.TemporaryFile())
            self._stderr = files.enter_context(tempfile.TemporaryFile())
            source.write(stdin.encode(errors="surrogateescape"))
            source.seek(0)
            self._child = subprocess.Popen(
                self.command,
                cwd=cwd,
                env=_environment(env or {}),
                stdin=source,
                stdout=self._stdout,
                stderr=self._stderr,
                start_new_session=True,
            )
            self._files = files.pop_all()
        self.pid = self._child.pid
        self._completed: Completed | None = None

    @property
    def stdout(self) -> str:
        return self._completed.stdout if self._completed else _contents(self._stdout)

    @property
    def stderr(self) -> str:
        return self._completed.stderr if self._completed else _contents(self._stderr)

    def has_ended(self) -> bool:
        """Leaves the command unreaped, so that its id still names its group for kill()."""
        flags = os.WEXITED | os.WNOHANG | os.WNOWAIT
        return self._completed is not None or os.waitid(os.P_PID, self.pid, flags) is not None

    def wait_for_output(self, text: str) -> None:
        wait_until(lambda: text in self.stdout or self.has_ended(), repr(text))
        if text not in self.stdout:
            raise AssertionError(f"ended without printing {text!r}:\n{self.kill()}")

    def wait(self, limit: float = TIME_LIMIT_S) -> Completed:
        """Waits for the command itself, then ends whatever it left in its group."""
        try:
            wait_until(self.has_ended, "the command to end", limit)
        except TimeoutError as error:
            raise TimeoutError(f"{error}:\n{self.kill()}") from None
        finally:
            completed = self.kill()
        return completed

    def kill(self) -> Completed:
        """Sends SIGKILL to the whole group, as a test harness does to a late test."""
        if self._completed is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            status = self._child.wait()
            self._completed = Completed(self.command, self.pid, status, self.stdout, self.stderr)
            self._files.close()
        return self._completed


def execute(
    *command: Argument,
    cwd: Path | None = None,
    env: Environment | None = None,
    stdin: str = "",
    limit: float = TIME_LIMIT_S,
) -> Completed:
    return Process(command, cwd=cwd, env=env, stdin=stdin).wait(limit)


def output_of(*command: Argument, cwd: Path | None = None, limit: float = 5 * TIME_LIMIT_S) -> str:
    """The stdout of a tool that must succeed."""
    done = execute(*command, cwd=cwd, limit=limit)
    if done.status != 0:
        raise AssertionError(f"a command failed:\n{done}")
    return done.stdout
