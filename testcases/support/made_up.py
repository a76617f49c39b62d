"""JSON reports with contents that no small program would give, for the formats and for triage."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from support.report import Json

FINGERPRINT = "19d0e2c47a31b865"
# Markup, terminal controls, CI commands, bidi controls, and the ends of every quoting.
HOSTILE = (
    "</pre></script><img src=x onerror=\"document.title='hit'\">]]>&amp; `|`"
    "\x1b[31m\x9b2J\x07\x7f\r\n::error::planted\n ##[error]planted %0A \u202egnp\u2028\uffff"
    " [a](b) {0}"
)


def frame(function: str | None, line: int | None = 1, **fields: Any) -> Json:
    return {
        "function": function,
        "file": "src/store.cpp" if line else None,
        "line": line,
        "inlined": False,
        "module": "libstore.so",
        "offset": "0x52c1",
        "source": f"call_on_line({line});" if line else None,
        **fields,
    }


def runtime_frame(function: str) -> Json:
    return frame(function, None, module="libc.so.6", origin="runtime")


def stack(role: str, *frames: Json, **fields: Any) -> Json:
    return {"role": role, "title": f"The {role} stack", "frames": list(frames), **fields}


def deep_stack(role: str, name: str, **fields: Any) -> Json:
    calls = [frame(f"{name}_{depth}", depth + 1) for depth in range(40)]
    ends = [frame("main", 99), runtime_frame("__libc_start_main")]
    return stack(role, runtime_frame("pthread_mutex_lock"), *calls, *ends, **fields)


def finding(number: int | None = None, **fields: Any) -> Json:
    return {
        "kind": "lock-after-destroy",
        "severity": "error",
        "fingerprint": FINGERPRINT if number is None else f"{number:08x}" * 2,
        "summary": "Flusher::~Flusher locked a mutex inside store after its destructor ran",
        "hint": "Construct the store first.",
        "runs": 1,
        "pids": [4711],
        "program": "store_test",
        "stacks": [stack("use", frame("Store::put", 16), frame("Flusher::~Flusher", 37))],
        **fields,
    }


def report(*findings: Json, **fields: Any) -> Json:
    process = {"pid": 4711, "host": "ci-7", "command": ["./store_test"], "test": None}
    return {
        "schema": 1,
        "runs": 1,
        "provoked": False,
        "processes": [{**process, "rank": None, "end": "exit", "status": 0}],
        "blind_spots": [],
        "findings": list(findings),
        **fields,
    }


def hostile_report() -> Json:
    """Holds HOSTILE in every field that a watched program can reach."""
    texts = ("summary", "detail", "hint", "confirm", "provocation", "program", "test", "first_run")
    bad_frame = frame(HOSTILE, file=HOSTILE, module=HOSTILE, source=HOSTILE)
    bad = finding(
        None,
        **dict.fromkeys((*texts, "order_title"), HOSTILE),
        tests=[HOSTILE, "::warning::planted"],
        stacks=[stack("use", bad_frame, title="\u00a0 ::error::planted"), stack("create")],
        order=[dict.fromkeys(("order", "name", "function", "file", "caller"), HOSTILE)],
        timeline=[{"kind": "use", "lane": HOSTILE, "label": HOSTILE}],
    )
    wrapped = finding(1, summary="word " * 19 + "::error::planted-after-a-wrap")
    rows = [{"name": HOSTILE, "latent": 1}, {"name": "::error::planted", "clean": 2}]
    return report(bad, wrapped, runs=2, blind_spots=[HOSTILE], not_observed=[HOSTILE], tests=rows)


def save(folder: Path, document: Json, name: str = "earlier.json") -> Path:
    path = folder / name
    path.write_text(json.dumps(document, indent=1))
    return path
