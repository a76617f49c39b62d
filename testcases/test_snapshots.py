"""Snapshots from outside: of a live process, with and without ptrace, and from its core file."""

import os
import random
import shutil
import signal
from pathlib import Path

import pytest

from support.compiler import Compiler, package_flags
from support.cores import gcore, kernel_core
from support.drivers import SUBJECTS, ask, driver_path
from support.process import execute, wait_until

WAITS = SUBJECTS / "waits.c"
WAITERS = [
    "mutex",
    "reader",
    "writer",
    "join",
    "sleep",
    "poll",
    "alloca",
    "epoll",
    "child",
    "handler",
]
SPINS = """
    #include <pthread.h>
    #include <stdio.h>
    static void *spin(void *unused) { puts("started"); fflush(stdout); for (;;) ; }
    int main(void) { pthread_t thread; pthread_create(&thread, 0, spin, 0); pthread_exit(0); }
"""


def states(pid):
    """Each thread's state, by its name."""
    found = (path.read_text().split()[1:3] for path in Path(f"/proc/{pid}/task").glob("*/stat"))
    return {name.strip("()"): state for name, state in found}


def start_waits(spawn, program):
    process = spawn(program)
    process.wait_for_output("started")
    wait_until(lambda: all(states(process.pid).get(name) == "S" for name in WAITERS), "the waits")
    return process


def start_spinning(spawn, program):
    process = spawn(program)
    process.wait_for_output("started")
    return process


def by_waiter(snapshot):
    return {
        name: thread
        for thread in snapshot["threads"]
        for name in WAITERS
        if f"wait_{name}" in thread["own"]
    }


def assert_waits_are_told(snapshot, pid):
    threads = by_waiter(snapshot)
    assert {name: thread["own"] for name, thread in threads.items()} == {
        name: ["on_signal"] * (name == "handler") + [f"wait_{name}", "run"] for name in WAITERS
    }
    assert [name for name in WAITERS if threads[name]["stance"] != "blocked"] == ["sleep"]
    assert threads["sleep"]["stance"] == "timed"
    assert {name: thread["holder"] for name, thread in threads.items() if thread["holder"]} == {
        "mutex": pid,
        "reader": pid,
        "writer": pid,
    }
    assert [name for name in WAITERS if threads[name]["joins"]] == ["join"]
    assert threads["join"]["joins"] == threads["mutex"]["tid"]
    assert threads["child"]["child"] > 0
    assert [name for name in WAITERS if threads[name]["in_handler"]] == ["handler"]


@pytest.mark.parametrize("method", ["stop", "look"])
@pytest.mark.parametrize(
    "build", ["gcc -O0", "clang -O0 -no-pie", "gcc -O2", "clang -O2 -fno-omit-frame-pointer"]
)
def test_every_wait_is_told_and_none_is_cut_short(spawn, tmp_path, build, method):
    family, level, *flags = build.split()
    process = start_waits(spawn, Compiler(family, level).file(WAITS, *flags))
    # After a stop, some calls go on under another number.
    for snapshot in ask("snapshot", method, process.pid, process.pid):
        assert_waits_are_told(snapshot, process.pid)
        assert by_waiter(snapshot)["poll"]["descriptor"].startswith("pipe:[")
        assert snapshot["polled"] == [False, True]
    (tmp_path / "finish").touch()
    assert process.wait().status == 0


def test_stripped_frame_pointer_code_unwinds_without_stopping(spawn, cc):
    process = start_waits(spawn, cc.file(WAITS, "-s"))
    (snapshot,) = ask("snapshot", "look", process.pid)
    depths = {thread["name"]: len(thread["own"]) for thread in snapshot["threads"]}
    assert [depths[name] for name in WAITERS] == [2 + (name == "handler") for name in WAITERS]


def test_a_stopped_process_stays_stopped_and_keeps_its_signal(spawn, cc):
    process = start_waits(spawn, cc.file(WAITS))
    os.kill(process.pid, signal.SIGSTOP)
    wait_until(lambda: set(states(process.pid).values()) == {"T"}, "the stop")
    os.kill(process.pid, signal.SIGUSR2)
    (snapshot,) = ask("snapshot", "stop", process.pid)
    assert len(by_waiter(snapshot)) == len(WAITERS)
    wait_until(lambda: set(states(process.pid).values()) == {"T"}, "the stop to hold")
    os.kill(process.pid, signal.SIGCONT)
    assert process.wait().status == -signal.SIGUSR2


def test_a_running_thread_needs_a_stop_and_outlives_its_main_thread(spawn, cc):
    process = start_spinning(spawn, cc.c(SPINS))
    wait_until(lambda: ") Z " in Path(f"/proc/{process.pid}/stat").read_text(), "main to end")
    (stopped,) = ask("snapshot", "stop", process.pid)
    assert [(thread["stance"], thread["own"]) for thread in stopped["threads"]] == [
        ("running", ["spin"])
    ]
    (looked,) = ask("snapshot", "look", process.pid)
    assert "1 thread has no stack" in looked["gaps"][0]


def test_a_thread_that_cannot_stop_does_not_block_the_snapshot(spawn, cc):
    program = cc.c("""
        #include <unistd.h>
        int main(void) { if (vfork() == 0) { write(1, "started", 7); pause(); } }
    """)
    process = start_spinning(spawn, program)
    wait_until(lambda: states(process.pid) == {"program": "D"}, "vfork to wait")
    (snapshot,) = ask("snapshot", "stop", process.pid)
    assert "vfork" in snapshot["threads"][0]["functions"]
    assert "TracerPid:\t0\n" in Path(f"/proc/{process.pid}/status").read_text()


@pytest.mark.parametrize("verdict", ["SECCOMP_RET_ERRNO|1", "SECCOMP_RET_KILL_PROCESS"])
def test_a_filter_that_denies_ptrace_is_survived(spawn, cc, verdict):
    deny = cc.c(
        """
        #include <linux/filter.h>
        #include <linux/seccomp.h>
        #include <sys/prctl.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        int main(int argc, char **argv) {
            struct sock_filter rules[] = {
                BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_ptrace, 0, 1),
                BPF_STMT(BPF_RET, VERDICT), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
            return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
                   prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}) ||
                   execv(argv[1], argv + 1);
        }
        """,
        f"-DVERDICT={verdict}",
    )
    process = start_waits(spawn, cc.file(WAITS))
    # LeakSanitizer uses ptrace itself.
    done = execute(
        deny, driver_path("snapshot"), "stop", process.pid, env={"ASAN_OPTIONS": "detect_leaks=0"}
    )
    assert done.status == 0, done
    assert all(f'"wait_{name}", "run"' in done.stdout for name in WAITERS)


def test_a_program_that_was_replaced_while_it_ran_is_still_named(spawn, cc, tmp_path):
    program = Path(shutil.copy(cc.file(WAITS), tmp_path))
    process = start_waits(spawn, program)
    program.unlink()
    shutil.copy(cc.c(SPINS), program)
    assert_waits_are_told(ask("snapshot", "stop", process.pid)[0], process.pid)


def test_gcore_tells_every_wait_and_no_crash(spawn, each_cc, tmp_path):
    process = start_waits(spawn, each_cc.file(WAITS))
    (snapshot,) = ask("snapshot", "core", gcore(process.pid, tmp_path))
    assert_waits_are_told(snapshot, process.pid)
    assert (snapshot["signal"], snapshot["gaps"]) == (0, [])


CRASHES = """
    #include <cassert>
    #include <exception>
    #include <glib.h>
    #include <stdexcept>
    #include <string>
    struct Refused : std::invalid_argument { using invalid_argument::invalid_argument; };
    int *volatile wild = (int *)0x1234;
    void (*volatile nowhere)();
    int recurse(int depth) { return recurse(depth + 1) + 1; }
    void crash(std::string how) {
        assert(how != "assert");
        g_assert(how != "glib");
        if (how == "throw") throw Refused("no such till");
        if (how == "rethrow") std::rethrow_exception(std::make_exception_ptr(Refused("again")));
        if (how == "call") nowhere();
        if (how == "recurse") recurse(0);
        try { throw Refused("handled"); } catch (...) { *wild = 1; }
    }
    int main(int, char **argv) { crash(argv[1]); }
"""


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        ("write", {"signal": signal.SIGSEGV, "address": 0x1234, "exception": None}),
        ("call", {"signal": signal.SIGSEGV, "overflow": False}),
        ("recurse", {"signal": signal.SIGSEGV, "overflow": True}),
        ("throw", {"signal": signal.SIGABRT, "exception": "7Refused", "what": "no such till"}),
        ("rethrow", {"exception": "7Refused", "what": "again"}),
        ("assert", {"signal": signal.SIGABRT, "overflow": False}),
        ("glib", {"signal": signal.SIGABRT}),
    ],
)
def test_a_core_file_tells_the_crash(cc, tmp_path, how, expected):
    program = cc.cxx(CRASHES, *package_flags("glib-2.0"))
    (snapshot,) = ask("snapshot", "core", kernel_core(tmp_path, program, how))
    assert {key: snapshot[key] for key in expected} == expected
    assert snapshot["threads"][0]["own"][-2:] == ["crash", "main"]
    assert (f'how != "{how}"' in (snapshot["message"] or "")) == (how in ("assert", "glib"))


def test_no_cut_or_mutation_of_a_core_file_crashes_the_reader(sanitized, cc, tmp_path):
    program = cc.cxx(CRASHES, *package_flags("glib-2.0"))
    whole = kernel_core(tmp_path, program, "throw").read_bytes()
    chance = random.Random(2)
    paths = [tmp_path / f"damaged-{number}" for number in range(120)]
    for number, path in enumerate(paths):
        data = bytearray(whole[: int(len(whole) ** chance.random())] if number % 4 == 0 else whole)
        # The headers and notes are at the start, and the stack is at the end.
        for _ in range(chance.choice([1, 20, 400]) if number % 4 else 0):
            at = chance.randrange(min(len(data), chance.choice([64, 3000, 30000])))
            data[chance.choice([at, at, ~at])] = chance.choice([0, 1, 0x7F, 0x80, 0xFF])
        path.write_bytes(data)
    snapshots = ask("snapshot", "core", *paths)
    assert sanitized.report(*paths).status in (66, 125)
    for path in paths:
        path.unlink()
    assert len(snapshots) == len(paths)
    assert any(snapshot and snapshot["exception"] for snapshot in snapshots)
    assert all(not cut or "cut short" in cut["gaps"][0] for cut in snapshots[::4])
