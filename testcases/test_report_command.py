"""`exitsan report` and `exitsan attach`: the same answer later, and no answer that is false."""

import gzip
import lzma
import os
import random
import shutil
import struct

import pytest

from support.cores import gcore
from support.process import execute, wait_until
from support.samples import state_of, subject


def causes(outcome):
    return [(f["kind"], f["severity"], f["fingerprint"]) for f in outcome.problems]


@pytest.mark.parametrize(("mode", "status"), [("clean", 0), ("error", 66), ("hang", 66)])
def test_a_later_report_gives_the_same_answer(sanitized, tmp_path, mode, status):
    first = sanitized.run(subject(), mode, options=["--hang-timeout=300ms"])
    moved = shutil.move(first.records, tmp_path / "moved")
    [record] = moved.glob("*.record")
    for paths in ([moved], [record], [record, moved, moved], sorted(moved.iterdir())):
        later = sanitized.report(*paths)
        assert (later.status, causes(later)) == (status, causes(first))
        assert later.report["processes"] == first.report["processes"]


def test_without_a_supervisor_each_process_tree_is_a_run(sanitized, tmp_path):
    env = sanitized.preload(tmp_path / "records")
    for mode in ("error", "clean", "error"):
        execute("sh", "-c", f"{subject()} {mode}; {subject()} {mode}; :", env=env)
    outcome = sanitized.report(tmp_path / "records")
    assert (outcome.status, outcome.report["runs"]) == (66, 3)
    assert outcome.only("error", "lock-after-destroy")["runs"] == 2


def test_folders_and_earlier_reports_merge_and_count_each_run_once(sanitized):
    first, second = sanitized.run(subject(), "error"), sanitized.run(subject(), "clean")
    merged = sanitized.report(first.json_file, first.records, second.json_file)
    assert (merged.report["runs"], merged.problems[0]["runs"]) == (2, 1)


def newer(data):
    return data[:8] + struct.pack("<I", 99) + data[12:]


@pytest.mark.parametrize(
    ("suffix", "damage", "message"),
    [
        (".record", None, "is missing"),
        (".record", lambda data: data[:100], "cut short"),
        (".record", lambda data: data[:2400], "cut short"),
        (".record", lambda data: b"x" * len(data), "not an exitsan record"),
        (".record", newer, "newer exitsan"),
        (".slots", None, "lacks the slots"),
        (".slots", lambda data: data[:-9], "cut short"),
        (".slots", newer, "newer exitsan"),
        (".run", lambda data: data[:-9], "cut short"),
        (".run", lambda data: data.replace(b'_run":1', b'_run":2'), "newer exitsan"),
    ],
)
def test_damage_is_named_and_the_rest_is_reported(sanitized, suffix, damage, message):
    damaged = sanitized.run(subject(), "clean").records
    [path] = damaged.glob(f"*{suffix}")
    if damage:
        path.write_bytes(damage(path.read_bytes()))
    else:
        path.unlink()
    alone = sanitized.report(damaged)
    assert (alone.status, message in alone.stderr, alone.stdout) == (125, True, "")
    both = sanitized.report(damaged, sanitized.run(subject(), "error").records)
    assert (both.status, message in both.stderr) == (66, True)
    both.only("error", "lock-after-destroy")


def test_what_is_no_record_is_refused(sanitized, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "notes.txt").write_text("some text\n" * 1000)
    (tmp_path / "nothing.slots").touch()
    (tmp_path / "other.json").write_text("{}")
    os.mkfifo(tmp_path / "pipe.record")
    for name in ("missing", "empty", "notes.txt", "nothing.slots", "other.json", "pipe.record"):
        done = sanitized("report", name)
        assert (done.status, name in done.stderr) == (125, True), done


def test_what_is_mistaken_for_an_input_gets_advice(sanitized, tmp_path):
    (tmp_path / "core.gz").write_bytes(gzip.compress(b"core"))
    (tmp_path / "core.xz").write_bytes(lzma.compress(b"core"))
    shards = sanitized.run("true").json_file.parent
    for path, advice in (
        ("core.gz", "unpack"),
        ("core.xz", "unpack"),
        (subject(), "--debug-dir"),
        (shards, "by its own path"),
    ):
        done = sanitized("report", path)
        assert (done.status, advice in done.stderr) == (125, True), done


def test_an_earlier_report_may_come_through_a_pipe(exitsan):
    earlier = exitsan.run(subject(), "error").json_file
    assert execute("bash", "-c", '"$0" report <(cat "$1")', exitsan.path, earlier).status == 66


def test_a_run_whose_files_lie_in_several_folders_is_one_run(sanitized, tmp_path):
    first = sanitized.run("sh", "-c", f"{subject()} error; {subject()} clean; :")
    for path in first.records.iterdir():
        folder = tmp_path / "collected" / ("head" if path.suffix == ".run" else "node")
        folder.mkdir(parents=True, exist_ok=True)
        shutil.move(path, folder)
    shutil.move(sanitized.run("true").records, tmp_path / "collected" / "middle")
    merged = sanitized.report(tmp_path / "collected")
    assert (merged.report["runs"], causes(merged), merged.stderr) == (2, causes(first), "")


# A child of Python would start with Python's own peak.
PRINTS_PEAK = r"""
    #include <stdio.h>
    #include <sys/resource.h>
    #include <sys/wait.h>
    #include <unistd.h>
    int main(int argc, char **argv)
    {
        if (fork() == 0)
            execv(argv[1], argv + 1);
        struct rusage usage;
        wait3(NULL, 0, &usage);
        fprintf(stderr, "%ld", usage.ru_maxrss);
    }
"""


def test_a_merge_holds_one_run_at_a_time(exitsan, cc):
    def peak_kilobytes(runs):
        script = "for i in $(seq 200); do /bin/true; done"
        records = exitsan.run("sh", "-c", script, options=[f"--repeat={runs}"]).records
        return int(execute(cc.c(PRINTS_PEAK), exitsan.path, "report", records).stderr)

    assert peak_kilobytes(21) - peak_kilobytes(1) < 1000, "4,000 more processes"


@pytest.mark.parametrize("suffix", [".run", ".snapshot", ".slots"])
def test_changed_bytes_never_crash_it(sanitized, suffix):
    records = sanitized.run(subject(), "hang", options=["--hang-timeout=300ms"]).records
    [path] = records.glob(f"*{suffix}")
    original, chance = path.read_bytes(), random.Random(suffix)
    places = [at for at, byte in enumerate(original) if byte or at < 100]
    for _ in range(25):
        data = bytearray(original)
        for at in chance.sample(places, 2):
            digit = chr(data[at]).isdigit()
            data[at] = chance.choice(b"0179" if digit else b'\0\xff\\/"-a')
        path.write_bytes(data)
        assert sanitized("report", records).status in (0, 66, 125)


def start_hang(spawn, env=None):
    process = spawn(subject(), "hang", env=env)
    process.wait_for_output("exiting")
    wait_until(lambda: state_of(process.pid) == "S", "it to block")
    return process


@pytest.mark.parametrize("preloaded", [False, True])
def test_attach_explains_a_hang_and_leaves_it(sanitized, spawn, tmp_path, preloaded):
    process = start_hang(spawn, sanitized.preload(tmp_path / "records") if preloaded else None)
    outcome = sanitized.attach(process.pid)
    outcome.only("error", "shutdown-hang")
    assert (outcome.status, "wait_for_ever" in outcome.stdout) == (66, True)
    assert ("create" in {s["role"] for s in outcome.problems[0]["stacks"]}) == preloaded
    wait_until(lambda: state_of(process.pid) == "S", "it to be as it was")


def test_attach_takes_a_thread_for_its_process(sanitized, spawn):
    process = start_hang(spawn)
    [tid] = set(map(int, os.listdir(f"/proc/{process.pid}/task"))) - {process.pid}
    assert sanitized.attach(tid).only("error", "shutdown-hang")["pids"] == [process.pid]


def test_attach_needs_one_live_pid(sanitized):
    for operands in (["x"], ["0"], ["7", "8"], [str(2**31 - 1)]):
        done = sanitized("attach", *operands)
        assert (done.status, operands[-1] in done.stderr) == (125, True)


def test_a_core_is_joined_with_its_record(sanitized, spawn, tmp_path):
    process = start_hang(spawn, sanitized.preload(tmp_path / "records"))
    core = gcore(process.pid, tmp_path)
    process.kill()
    for paths, joined in (([core], False), ([core, tmp_path / "records"], True)):
        outcome = sanitized.report(*paths)
        roles = {stack["role"] for stack in outcome.only("error", "shutdown-hang")["stacks"]}
        assert (len(outcome.report["processes"]), "create" in roles) == (1, joined)
