"""Records that are huge, tangled or name dangerous paths get a report or a refusal, and soon."""

import json
import os
import string
import struct

import pytest

from support.programs import run_bug
from support.report import frames

# From record_format.h: the types of entries, and the offsets of some of their fields.
STRING, MODULE, THREAD, HANDLER, TEARDOWN = 1, 2, 5, 6, 7
TOUCH, STANDING, CRASH, OWNER, ENTRY = range(9, 14)
FIRST_ENTRY, USED = 12, 16
NUMBER, TID = 8, 12
HANDLER_OBJECT, TEARDOWN_OUTER, TOUCH_ACTION, MODULE_PATH = 16, 80, 72, 88
TOUCH_INIT, TOUCH_DESTROY_BUSY, TOUCH_REGISTER = 2, 4, 7
CRASH_MESSAGE, CRASH_EXCEPTION_TYPE = 64, 68
LONGEST_TEXT = 16 << 10
HUGE = 1 << 40


class Record:
    def __init__(self, run):
        self.path = max(run.records.glob("*.record"))
        data = self.path.read_bytes()
        self.data = bytearray(data[: struct.unpack_from("<Q", data, USED)[0]])

    def entries(self, wanted):
        """The offset and size of each entry of that type."""
        (offset,) = struct.unpack_from("<I", self.data, FIRST_ENTRY)
        while offset < len(self.data):
            size, kind = struct.unpack_from("<IH", self.data, offset)
            if kind == wanted:
                yield offset, size
            offset += size

    def multiply(self, kind, count, change=lambda entry, number: None):
        originals = [self.data[at : at + size] for at, size in self.entries(kind)]
        for number in range(count if originals else 0):
            entry = originals[number % len(originals)].copy()
            change(entry, number)
            self.data += entry

    def save(self):
        struct.pack_into("<Q", self.data, USED, len(self.data))
        self.path.write_bytes(self.data)


def on_new_thread(entry, number):
    struct.pack_into("<II", entry, NUMBER, 100 + number, 5_000_000 + number)


def for_no_object(entry, number):
    struct.pack_into("<Q", entry, HANDLER_OBJECT, 0)


def with_action(action):
    return lambda entry, number: struct.pack_into("<H", entry, TOUCH_ACTION, action)


def fingerprints(outcome):
    return {finding["fingerprint"] for finding in outcome.problems}


def was_cut_off(outcome):
    return any("too many" in sentence for sentence in outcome.report["blind_spots"])


@pytest.mark.parametrize(
    "source",
    [
        "locks/in_dead_static.cpp",
        "locks/in_array_of_statics.cpp",
        "locks/after_explicit_destroy.c",
        "threads/never_joined.c",
        "hangs/join_of_blocked_thread.c",
        "crashes/with_other_threads_alive.c",
    ],
)
def test_a_record_at_the_limits_of_the_library_is_checked_whole(exitsan, source):
    run = run_bug(exitsan, source)
    record = Record(run)
    record.multiply(TOUCH, 65536)
    record.multiply(HANDLER, 100_000, for_no_object)
    record.multiply(THREAD, 32768, on_new_thread)
    record.save()
    outcome = exitsan.report(run.records)
    assert fingerprints(outcome) >= fingerprints(run)
    assert not was_cut_off(outcome)


def test_a_real_program_with_many_handlers_and_touches_is_checked_whole(exitsan, cc):
    program = cc.c("""
        #include <pthread.h>
        #include <stdlib.h>
        static pthread_mutex_t locks[60000], last;
        static void use_one(void) { static int i; pthread_mutex_lock(&locks[i++ % 60000]);
                                    pthread_mutex_unlock(&locks[(i - 1) % 60000]); }
        static void use_last(void) { pthread_mutex_lock(&last); }
        static void end_last(void) { pthread_mutex_destroy(&last); }
        int main(void) {
            atexit(use_last);
            atexit(end_last);
            for (int i = 0; i < 100000; i++)
                atexit(use_one);
        }
    """)
    outcome = exitsan.run(program)
    assert "use_last" in outcome.only("error", "lock-after-destroy")["summary"]
    assert not was_cut_off(outcome)


@pytest.mark.parametrize(
    ("source", "change"),
    [
        ("locks/in_dead_static.cpp", with_action(TOUCH_INIT)),
        ("locks/in_array_of_statics.cpp", on_new_thread),
        ("locks/destroyed_while_held.c", with_action(TOUCH_DESTROY_BUSY)),
        ("unload/stale_pointer.c", with_action(TOUCH_REGISTER)),
        ("exit/twice_on_two_threads.c", on_new_thread),
        ("threads/worker_outlives_static.cpp", on_new_thread),
        ("threads/joinable_std_thread_at_exit.cpp", on_new_thread),
        ("hangs/condition_destroyed_under_waiter.c", on_new_thread),
        ("hangs/zmq_socket_left_open.c", on_new_thread),
        ("pools/macros_two_leaks.c", on_new_thread),
    ],
)
def test_a_flood_of_every_entry_is_cut_off(exitsan, source, change):
    run = run_bug(exitsan, source)
    record = Record(run)
    record.multiply(TOUCH, 65536)
    record.multiply(TOUCH, 65536, change)
    for kind in (THREAD, TEARDOWN, STANDING, CRASH):
        record.multiply(kind, 40_000, on_new_thread)
    for kind in (HANDLER, OWNER, ENTRY):
        record.multiply(kind, 100_000)
    record.save()
    outcome = exitsan.report(run.records)
    assert outcome.status == 66 or was_cut_off(outcome)


def test_a_teardown_that_is_inside_itself_is_survived(exitsan, sanitized):
    run = run_bug(exitsan, "hangs/join_of_blocked_thread.c")
    record = Record(run)
    for offset, _ in record.entries(TEARDOWN):
        struct.pack_into("<I", record.data, offset + TEARDOWN_OUTER, offset)
    record.save()
    assert fingerprints(sanitized.report(run.records)) == fingerprints(run)


@pytest.mark.parametrize("suffix", [".record", ".slots", ".run", ".snapshot"])
@pytest.mark.parametrize("trap", ["fifo", "device", "huge"])
def test_a_file_of_the_folder_that_is_a_trap_is_refused(exitsan, sanitized, suffix, trap):
    run = run_bug(exitsan, "hangs/join_of_blocked_thread.c")
    (path,) = run.records.glob(f"*{suffix}")
    if trap == "huge":
        os.truncate(path, HUGE)
        if suffix == ".record":
            with path.open("r+b") as file:
                file.seek(USED)
                file.write(struct.pack("<Q", HUGE))
    else:
        path.unlink()
        os.mkfifo(path) if trap == "fifo" else path.symlink_to("/dev/zero")
    outcome = sanitized.report(run.records)
    path.unlink()
    assert outcome.status in (66, 125)
    reason = "limit" if trap == "huge" else "not a regular file"
    assert any(path.name in line and reason in line for line in outcome.stderr.splitlines())


@pytest.mark.parametrize("trap", ["fifo", "/dev/zero", "/dev/stdin", "huge", "/", "`:>ran`"])
def test_a_path_in_a_record_is_only_looked_at(exitsan, sanitized, tmp_path, trap):
    run = run_bug(exitsan, "hangs/join_of_blocked_thread.c")
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "huge").write_bytes(b"\x7fELF\x02\x01\x01")
    os.truncate(tmp_path / "huge", HUGE)
    record = Record(run)
    for offset, _ in record.entries(MODULE):
        struct.pack_into(f"{len(trap) + 1}s", record.data, offset + MODULE_PATH, trap.encode())
    record.save()
    (snapshot,) = run.records.glob("*.snapshot")
    packed = json.loads(snapshot.read_text())
    for module in packed["modules"]:
        module["path"] = trap
    snapshot.write_text(json.dumps(packed) + "\n")
    before = set(tmp_path.iterdir())
    done = sanitized("report", run.records)
    assert set(tmp_path.iterdir()) == before
    (tmp_path / "huge").unlink()
    assert done.status == 66
    assert "shutdown-hang" in done.stdout


def crash_saying(exitsan, field, text):
    """A real crash, one of whose strings is then replaced."""
    run = run_bug(exitsan, "crashes/failed_assertion.c")
    record = Record(run)
    for offset, _ in record.entries(CRASH):
        struct.pack_into("<I", record.data, offset + field, len(record.data))
    size = (len(text) + 24) // 16 * 16
    record.data += struct.pack(f"<II{size - 8}s", size, STRING, text.encode())
    record.save()
    return run.records


def test_a_type_whose_name_doubles_at_every_level_is_cut(exitsan, sanitized):
    earlier = string.digits + string.ascii_uppercase
    doubling = "4PairI" + "S_I" * len(earlier) + "iiE" + "".join(f"S{n}_E" for n in earlier)
    outcome = sanitized.report(crash_saying(exitsan, CRASH_EXCEPTION_TYPE, doubling))
    summary = outcome.only("error", "crash")["summary"]
    assert "Pair<Pair<" in summary
    assert len(summary) < 2 * LONGEST_TEXT


def test_an_endless_text_is_cut(exitsan, sanitized):
    outcome = sanitized.report(crash_saying(exitsan, CRASH_MESSAGE, "no " * 10_000_000))
    summary = outcome.only("error", "crash")["summary"]
    assert "no no" in summary
    assert len(summary) < 2 * LONGEST_TEXT


def test_python_frames_that_name_traps_get_no_source_lines(sanitized, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "huge").write_text("the first line\n")
    os.truncate(tmp_path / "huge", HUGE)
    links = [tmp_path / f"link{number}" for number in range(30)]
    for link in links:
        link.hardlink_to(tmp_path / "huge")
    code = """if True:
        import os, sys
        call = os.abort
        for path in sys.argv[1:]:
            call = eval(compile("lambda: inner()", path, "eval"), {"inner": call})
        call()
    """
    outcome = sanitized.run("/usr/bin/python3", "-c", code, "fifo", "/dev/zero", *links)
    for path in (*links, tmp_path / "huge"):
        path.unlink()
    crash = outcome.only("error", "crash")
    lines = [
        frame.get("source") for frame in frames(crash, "use") if frame["function"] == "<lambda>"
    ]
    assert len(lines) == len(links) + 2
    assert lines[:3] == [None, None, "the first line"]
    assert lines[-1] is None, "the sources that are kept in memory have no bound"
