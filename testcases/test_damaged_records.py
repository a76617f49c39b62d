"""Real records, damaged at random, never make the analyzer crash or misuse memory."""

import random

import pytest

from support.programs import run_bug

# Between them: graves, touches, threads, a crash, a hang's snapshot, the ledger, unloaded modules.
SOURCES = [
    "locks/in_dead_static.cpp",
    "crashes/with_other_threads_alive.c",
    "hangs/zmq_socket_left_open.c",
    "pools/macros_two_leaks.c",
    "unload/thread_still_inside.c",
]
ROUNDS = 20
EDGE_WORDS = [bytes(4), b"\x01\0\0\0", b"\xff\xff\xff\x7f", b"\xf0\xff\xff\xff", b"\xff" * 4]


def damage(data, rng):
    """Most of a record is zeros that nothing reads, so aim at the words that are in use."""
    used = [offset for offset in range(0, len(data), 4) if any(data[offset : offset + 4])]
    if rng.random() < 0.2:
        return data[: rng.choice(used)]
    damaged = bytearray(data)
    for offset in rng.choices(used, k=rng.choice([1, 4, 32])):
        other = rng.choice(used)
        words = [rng.choice(EDGE_WORDS), rng.randbytes(4), data[other : other + 4]]
        damaged[offset : offset + 4] = rng.choice(words)
    return damaged


@pytest.mark.parametrize("source", SOURCES)
def test_damage_gets_a_report_or_a_reason(source, exitsan, sanitized):
    run = run_bug(exitsan, source)
    rng = random.Random(source)
    for _ in range(ROUNDS):
        victim = rng.choice([path for path in run.record_files if path.stat().st_size])
        intact = victim.read_bytes()
        victim.write_bytes(damage(intact, rng))
        outcome = sanitized.report(run.records)
        assert outcome.status in (0, 66, 125), str(outcome)
        assert outcome.stderr if outcome.status == 125 else outcome.report
        victim.write_bytes(intact)


def test_a_negative_pid_is_refused_and_never_reaches_a_report(exitsan):
    run = exitsan.run("true")
    [slots] = run.records.glob("*.slots")
    pid = run.report["processes"][0]["pid"].to_bytes(4, "little")
    slots.write_bytes(slots.read_bytes().replace(pid, b"\xff" * 4))
    outcome = exitsan.report(run.records)
    assert (outcome.status, "damaged" in outcome.stderr) == (125, True)
