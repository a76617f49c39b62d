"""Records survive SIGKILL at any moment, are private, and are never written through a link."""

import collections
import os
import stat
import struct

import pytest

from support.process import execute
from support.stress import LIMIT_S, SCALE, subject

# From enum record_type.
HANDLER, TOUCH, ENTRY = 6, 9, 13
FIRST_ENTRY_FIELD = 12
NOBODY = 65534


def count_own_entries(record):
    data = record.read_bytes()
    counts = collections.Counter()
    (offset,) = struct.unpack_from("<I", data, FIRST_ENTRY_FIELD)
    while (head := struct.unpack_from("<IHH", data, offset))[0]:
        size, kind, inherited = head
        counts[kind] += not inherited
        offset += size
    return counts


@pytest.mark.parametrize("batch", range(10 * SCALE))
def test_sigkill_loses_no_complete_event(exitsan, tmp_path, batch):
    records = tmp_path / "records"
    killer = execute(
        subject("killed.c"), "kill_at_random", batch, env=exitsan.preload(records), limit=LIMIT_S
    )
    assert killer.status == 0, str(killer)
    victims = [list(map(int, line.split())) for line in killer.stdout.splitlines()[:-1]]
    assert len(victims) == 100
    for pid, entries, touches, handlers in victims:
        if entries:
            (record,) = records.glob(f"*-{pid}-*.record")
            counts = count_own_entries(record)
            assert entries <= counts[ENTRY] <= entries + 1
            assert touches <= counts[TOUCH] <= touches + 1
            assert handlers <= counts[HANDLER] <= handlers + 1

    outcome = exitsan.report(records, limit=LIMIT_S)
    assert (outcome.status, outcome.stderr) == (66, "")
    dead_locks = [found for found in outcome.problems if found["kind"] == "lock-after-destroy"]
    accused = {pid for finding in dead_locks for pid in finding["pids"]}
    assert {pid for pid, _, touches, _ in victims if touches} <= accused
    assert accused <= {pid for pid, entries, _, _ in victims if entries}
    assert {found["kind"] for found in outcome.problems} <= {"lock-after-destroy", "shutdown-hang"}


@pytest.mark.parametrize("supervised", [False, True])
def test_records_are_private_whatever_the_umask(exitsan, tmp_path, supervised):
    records = tmp_path / "records"
    settings = [f"{name}={text}" for name, text in exitsan.preload(records).items()]
    watch = [exitsan.path, f"--records={records}"] if supervised else ["env", *settings]
    launcher = ["sh", "-c", 'umask 0; exec "$@"', "sh"]
    done = execute(*launcher, *watch, subject("surroundings.c"), "works")
    assert done.status == 0, str(done)
    assert list(records.glob("*.record"))
    for path in [records, *records.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path


PLANTS = {
    "symbolic link": os.symlink,
    "dangling link": lambda victim, name: os.symlink(f"{victim}.new", name),
    "hard link": os.link,
    "pipe": lambda _, name: os.mkfifo(name),
}


@pytest.mark.parametrize("plant", PLANTS)
def test_nothing_is_written_through_what_stands_at_the_slots_name(exitsan, tmp_path, plant):
    """It is the one name that can be guessed."""
    records, victim = tmp_path / "records", tmp_path / "victim"
    program = subject("surroundings.c")
    execute(program, "leaves_thread", env=exitsan.preload(records))
    (slots,) = records.glob("*.slots")
    slots.unlink()
    victim.write_text("precious")
    victim.chmod(0o644)
    PLANTS[plant](victim, slots)
    done = execute(program, "works", env=exitsan.preload(records))
    assert (done.status, done.stdout) == (0, "done\ndone\n")
    assert (victim.read_text(), stat.S_IMODE(victim.stat().st_mode)) == ("precious", 0o644)
    assert not list(tmp_path.glob("*.new"))


def test_the_default_folder_is_not_followed_where_it_is_a_link(exitsan, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "exitsan-records").symlink_to("elsewhere")
    env = {"LD_PRELOAD": str(exitsan.library)}
    done = execute(subject("surroundings.c"), "works", cwd=tmp_path, env=env)
    assert (done.status, done.stdout) == (0, "done\ndone\n")
    assert not list((tmp_path / "elsewhere").iterdir())


def test_a_folder_is_followed_only_through_the_users_own_link(exitsan, tmp_path):
    link, elsewhere = tmp_path / "link", tmp_path / "elsewhere"
    elsewhere.mkdir()
    link.symlink_to(elsewhere)
    command = [subject("surroundings.c"), "works"]
    if os.geteuid() == 0:  # nobody else can give a link away
        os.lchown(link, NOBODY, NOBODY)
        assert execute(*command, env=exitsan.preload(link)).status == 0
        refused = exitsan(f"--records={link}/", *command)
        assert refused.status == 125
        assert "another user" in refused.stderr
        assert not list(elsewhere.iterdir())
        os.lchown(link, 0, 0)
    execute(*command, env=exitsan.preload(link))
    assert list(elsewhere.glob("*.record"))
