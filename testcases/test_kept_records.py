"""The records of every format version that was ever written still open whole."""

import re
import shutil

import pytest

from support.project import PUBLIC_HEADERS, ROOT
from support.report import frames

HEADER = (PUBLIC_HEADERS / "slot_format.h").read_text()
VERSION = int(re.search(r"#define RECORD_VERSION (\d+)", HEADER)[1])


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_kept_records_give_their_findings(sanitized, tmp_path, version):
    shutil.unpack_archive(ROOT / "testcases" / "kept" / f"records-v{version}.tar.xz", tmp_path)
    records = tmp_path / "records"
    assert {path.suffix for path in records.iterdir()} == {".slots", ".record", ".run", ".snapshot"}
    outcome = sanitized.report(records)
    assert (outcome.status, outcome.stderr) == (66, ""), str(outcome)
    processes = [
        (each["host"], each["command"], each["end"]) for each in outcome.report["processes"]
    ]
    assert processes == [("sample", ["./sample"], "hang"), ("sample", ["./sample"], "signal")]

    errors = {each["kind"]: each for each in outcome.problems if each["severity"] == "error"}
    roles = {
        "crash": ["use", "destroy"],
        "dangling-pool-entry": ["create", "destroy"],
        "lock-after-destroy": ["use", "destroy"],
        "shutdown-hang": ["create", "use", "destroy"],
    }
    assert sorted(errors) == sorted(roles)
    for kind, finding in errors.items():
        for role in roles[kind]:
            assert frames(finding, role), f"{kind} has no {role} stack"
    assert '"names"' in errors["dangling-pool-entry"]["summary"]
    assert "SIGABRT" in errors["crash"]["summary"]
    # Only the snapshot knows where the worker stood, and how long the process had waited.
    assert [stack["role"] for stack in errors["shutdown-hang"]["stacks"]].count("use") == 2
    assert "without progress" in errors["shutdown-hang"]["detail"]
