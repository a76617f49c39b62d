"""The supervisor ends a teardown that cannot finish, and never one that is merely slow."""

import json
import os
import re
import signal
import subprocess
import time

import pytest

from support.compiler import GCC
from support.process import execute, output_of, wait_until
from support.project import ROOT
from support.report import functions, parse_report
from support.samples import state_of, subject, wait_for_end, without_ptrace

PROGRAMS = ROOT / "testcases/subjects/teardowns"
PYTHON = "/usr/bin/python3"
# The slow teardowns take 1.5 s.
LIMIT = ["--hang-timeout=600ms"]
STATIC_ZMQ = ["-l:libzmq.a", "-lsodium", "-lpgm", "-lnorm", "-lgssapi_krb5", "-lbsd", "-lstdc++"]


def exits():
    return GCC.file(PROGRAMS / "exits.c")


def zeromq(static):
    return GCC.file(PROGRAMS / "zeromq.c", *([*STATIC_ZMQ, "-lm"] if static else ["-lzmq"]))


def assert_hang(outcome):
    assert outcome.status == 66, outcome
    assert [finding["severity"] for finding in outcome.problems] == ["error"], outcome
    assert [process["end"] for process in outcome.report["processes"]].count("hang") == 1


def assert_left_alone(outcome):
    outcome.assert_clean()
    assert not list(outcome.records.glob("*.snapshot"))


@pytest.mark.parametrize(
    "mode",
    [
        *("sleeps", "computes", "spins_with_naps", "joins_sleeper", "joins_joiner"),
        *("locks_behind_sleeper", "awaits_computer", "awaits_sleeper", "awaits_writer"),
        *("waits_for_child", "reads_from_child"),
    ],
)
def test_a_slow_exit_is_left_alone(exitsan, mode):
    assert_left_alone(exitsan.run(exits(), mode, options=LIMIT))


@pytest.mark.parametrize(
    "mode",
    [
        *("pauses", "joins_blocked", "locks_twice", "awaits_nobody_beside_ticker"),
        *("locks_twice_beside_computer", "waits_for_blocked_child", "flushes_into_full_pipe"),
        *("pauses_after_main_has_left", "child_pauses"),
    ],
)
def test_a_blocked_exit_is_ended(exitsan, mode):
    assert_hang(exitsan.run(exits(), mode, options=LIMIT))


@pytest.mark.parametrize("static", [False, True], ids=["shared", "static"])
@pytest.mark.parametrize("mode", ["finite_linger", "closed_late", "given_up"])
def test_a_slow_context_is_left_alone(exitsan, static, mode):
    outcome = exitsan.run(zeromq(static), mode, options=LIMIT)
    assert outcome.status == 0, outcome


@pytest.mark.parametrize("static", [False, True], ids=["shared", "static"])
@pytest.mark.parametrize("mode", ["never_closed", "infinite_linger", "retried", "retried_once"])
def test_a_held_context_is_ended(exitsan, static, mode):
    assert_hang(exitsan.run(zeromq(static), mode, options=LIMIT))


@pytest.mark.parametrize(
    "script",
    [
        "atexit.register(threading.Event().wait)",
        "thread(threading.Event().wait, daemon=True); atexit.register(threading.Event().wait)",
        "class Stuck:\n  __del__ = threading.Event().wait\nstuck = Stuck()",
    ],
    ids=["atexit", "atexit-beside-thread", "del"],
)
def test_python_that_blocks_in_finalization_is_ended(exitsan, script):
    assert_hang(run_python(exitsan, script))


@pytest.mark.parametrize(
    "script",
    [
        "atexit.register(time.sleep, 1.5)",
        "t = threading.Thread(target=lambda: [time.sleep(0.05) for _ in range(40)], daemon=True)"
        "; t.start(); atexit.register(t.join)",
        "thread(lambda: [time.sleep(0.05) for _ in range(40)])",
        "e = threading.Event(); thread(lambda: [[time.sleep(0.05) for _ in range(40)], e.set()])"
        "; e.wait()",
    ],
    ids=["atexit-sleeps", "atexit-joins", "server-thread", "idle-main"],
)
def test_python_that_is_slow_or_serving_is_left_alone(exitsan, script):
    assert_left_alone(run_python(exitsan, script))


def run_python(exitsan, script):
    prelude = (
        "import atexit, threading, time\n"
        "def thread(target, **how): threading.Thread(target=target, **how).start()\n"
    )
    return exitsan.run(PYTHON, "-c", prelude + script, options=LIMIT)


def run_mpi(exitsan, mode):
    flags = output_of("mpicc", "--showme").split()[1:]
    mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader"]
    return exitsan.run(
        *mpirun, "-n", 2, GCC.file(PROGRAMS / "ranks.c", *flags), mode, options=LIMIT
    )


def test_finalize_hangs_while_another_rank_stays_in_a_collective(exitsan):
    outcome = run_mpi(exitsan, "barrier")
    assert_hang(outcome)
    assert outcome.only("error", "shutdown-hang")
    assert [p["rank"] for p in outcome.report["processes"] if p["end"] == "hang"] == [0]


@pytest.mark.parametrize("mode", ["sleep", "probe"])
def test_a_slow_rank_is_left_alone(exitsan, mode):
    assert_left_alone(run_mpi(exitsan, mode))


def test_a_hang_is_explained_where_ptrace_is_denied(exitsan, tmp_path):
    command = [without_ptrace(), exitsan.path, "--records=r", "--json=-", *LIMIT, subject(), "hang"]
    done = execute(*command, cwd=tmp_path)
    [finding] = json.loads(done.stdout.partition("\n")[2])["findings"]
    assert done.status == 66
    assert {"join_worker", "wait_for_ever"} <= set(functions(finding, "use"))


def test_a_hung_descendant_fails_the_run_whatever_its_parent_returns(sanitized):
    outcome = sanitized.run("sh", "-c", f"{subject()} hang; echo after; exit 3", options=LIMIT)
    assert_hang(outcome)
    assert "after" in outcome.stdout


def test_a_slow_reader_of_the_output_is_no_hang(exitsan):
    command = [exitsan.path, *LIMIT, exits(), "writes_much"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        child.stdout.read(1)
        time.sleep(1.5)
        child.stdout.read()
    assert child.returncode == 0


def start_hang(exitsan, spawn, *options, program=None):
    arguments = ["--records=records", "--json=report.json", *options]
    process = spawn(exitsan.path, *arguments, *(program or [subject(), "hang"]))
    process.wait_for_output("\n")
    return process, int(process.stdout.split()[1])


def wait_for_stall(exitsan):
    wait_until(lambda: list(exitsan.folder.glob("records/*.snapshot")), "the stall's snapshot")


def test_a_stopped_process_is_no_hang(exitsan, spawn):
    process, pid = start_hang(exitsan, spawn, *LIMIT, program=[exits(), "stops_itself"])
    wait_until(lambda: state_of(pid) == "T", "the stop")
    time.sleep(1.5)
    os.kill(pid, signal.SIGCONT)
    assert process.wait().status == 0


def test_a_stall_that_ends_leaves_no_finding(exitsan, spawn):
    process, pid = start_hang(exitsan, spawn, program=[exits(), "pauses"])
    wait_for_stall(exitsan)
    os.kill(pid, signal.SIGUSR1)
    done = process.wait()
    assert (done.status, done.stderr) == (0, "")
    assert not list(exitsan.folder.glob("records/*.snapshot"))


def test_evidence_survives_sigkill_of_both(exitsan, spawn):
    process, pid = start_hang(exitsan, spawn, "--hang-timeout=0")
    wait_for_stall(exitsan)
    process.kill()
    wait_for_end(pid)
    finding = exitsan.report(exitsan.folder / "records").only("error", "shutdown-hang")
    assert {"join_worker", "wait_for_ever"} <= set(functions(finding, "use"))


def test_a_stalled_test_that_its_harness_kills_has_hung(exitsan, spawn):
    script = f"{subject()} hang; exit 0"
    process, pid = start_hang(exitsan, spawn, "--hang-timeout=0", program=["sh", "-c", script])
    wait_for_stall(exitsan)
    os.kill(pid, signal.SIGSTOP)
    time.sleep(0.3)
    os.kill(pid, signal.SIGKILL)
    done = process.wait()
    assert (done.status, "shutdown-hang" in done.stderr) == (66, True)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_it_reports_before_it_dies_of_a_request_to_end(exitsan, spawn, number):
    process, pid = start_hang(exitsan, spawn, "--hang-timeout=0")
    wait_for_stall(exitsan)
    os.kill(process.pid, number)
    wait_for_end(pid)
    done = process.wait()
    assert (done.status, "wait_for_ever" in done.stderr) == (-number, True)
    report = parse_report((exitsan.folder / "report.json").read_text())
    assert [finding["kind"] for finding in report["findings"]] == ["shutdown-hang"]


def test_it_reports_at_once_if_a_hung_program_ignores_the_request(exitsan, spawn):
    program = ["sh", "-c", f"trap '' TERM; exec {subject()} hang"]
    process, pid = start_hang(exitsan, spawn, "--hang-timeout=0", program=program)
    wait_for_stall(exitsan)
    os.kill(process.pid, signal.SIGTERM)
    wait_until(lambda: "SUMMARY" in process.stderr, "the early report")
    assert "shutdown-hang" in (exitsan.folder / "report.json").read_text()
    os.kill(pid, signal.SIGKILL)
    assert process.wait().stderr.count("SUMMARY") == 1


def test_a_request_to_end_reports_a_descendant_that_still_hangs(exitsan, spawn):
    process, _ = start_hang(exitsan, spawn, program=["sh", "-c", f"{subject()} hang; :"])
    wait_for_stall(exitsan)
    os.kill(process.pid, signal.SIGTERM)
    done = process.wait()
    assert (done.status, "shutdown-hang" in done.stderr) == (-signal.SIGTERM, True)


def test_a_working_exit_that_is_told_to_end_has_not_hung(exitsan, spawn):
    process, _ = start_hang(exitsan, spawn, program=[exits(), "computes_for_ever"])
    time.sleep(2)
    os.kill(process.pid, signal.SIGTERM)
    done = process.wait()
    assert (done.status, done.stderr) == (-signal.SIGTERM, "")


def test_the_manual_shows_what_a_hang_gives(exitsan, tmp_path):
    manual = (ROOT / "docs/hangs.md").read_text()
    source, session = re.findall(r"```(?:c\+\+|console)\n(.*?)```", manual, re.DOTALL)
    (tmp_path / "inbox.cpp").write_text(source)
    build, run, *shown = session.splitlines()
    output_of(*build.split()[1:], cwd=tmp_path)
    done = exitsan(*run.split()[2:], env={"TMPDIR": str(tmp_path)})

    def words(text):
        """Without what differs between runs and C++ libraries: numbers, and the records' folder."""
        return re.sub(
            r"\S*/exitsan-\w+|[\d.]+ s\b|pid \d+|#\d+|\[\d+\]|\[\w{8}\]", "", text
        ).split()

    assert (done.status, words(done.stderr)) == (66, words("\n".join(shown)))


def test_timeout_shows_every_process_and_ends_them_all(sanitized, spawn):
    script = f"env -i {subject()} stuck & {subject()} stuck; :"
    options = ["--records=records", "--json=report.json", "--timeout=2"]
    process = spawn(sanitized.path, *options, "sh", "-c", script)
    wait_until(process.has_ended, "the timeout")
    for pid in re.findall(r"\d+", process.stdout):
        wait_for_end(int(pid))
    assert process.wait().status == 124
    [finding] = parse_report((sanitized.folder / "report.json").read_text())["findings"]
    assert (finding["kind"], "wait_for_ever" in functions(finding, "use")) == ("stuck", True)


def test_timeout_shows_a_forked_child(sanitized):
    outcome = sanitized.run(exits(), "waits_for_blocked_child", options=["--timeout=1"])
    assert outcome.status == 124
    assert [process["end"] for process in outcome.report["processes"]] == ["hang", "hang"]
