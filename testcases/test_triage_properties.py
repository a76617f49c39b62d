"""Seeded property tests of the matcher, and of the readers of suppressions and reports."""

import json
import random
import re
from xml.etree import ElementTree

import pytest

from support.made_up import HOSTILE
from support.process import output_of
from support.project import ROOT, SAMPLES
from support.saved import SAVED_FORMS

VERSION_1 = SAMPLES / "version-1"
ODD_VALUES = [None, True, -1, 0, 2**31, 2**63 - 1, 1.5, 1e300, "", " ", HOSTILE, [], {}, [[]], [{}]]


@pytest.fixture
def feed(driver, tmp_path):
    def results(mode, inputs):
        for number, data in enumerate(inputs):
            (tmp_path / str(number)).write_bytes(data)
        program = driver(ROOT / "testcases" / "drivers" / "triage_inputs.c")
        lines = output_of(program, mode, *range(len(inputs)), cwd=tmp_path).split("\n")[:-1]
        assert len(lines) == len(inputs)
        return lines

    return results


def damage(chance, data):
    for _ in range(chance.randrange(1, 4)):
        at = chance.randrange(len(data) + 1)
        inserted = chance.choice([b"", b"\n", b"\xc2", b"#", b":", chance.randbytes(2)])
        data = data[:at] + inserted + data[at + chance.choice([0, 1, 5, len(data)]) :]
    return data


def assert_accepted_or_named(results):
    assert 0 < results.count("ok") < len(results)
    for number, result in enumerate(results):
        assert result == "ok" or re.match(rf"{number}[: ].*\w", result)


def test_a_pattern_means_what_its_regular_expression_does(feed):
    chance = random.Random(1)

    def word(letters):
        return "".join(chance.choices(letters, k=chance.randrange(1, 7)))

    cases = [
        (chance.choice(["", "^"]), word("aab*"), chance.choice(["", "$"]), word("aab"))
        for _ in range(2000)
    ]
    expected = [
        str(int(bool(re.search(start + body.replace("*", ".*") + end, name))))
        for start, body, end, name in cases
    ]
    assert feed("match", ["crash:{}{}{}\n{}".format(*case).encode() for case in cases]) == expected


@pytest.mark.parametrize(
    ("mode", "name"), [("rules", "suppressions.txt"), ("report", "report.json")]
)
def test_damaged_bytes_are_read_or_refused(feed, mode, name):
    chance = random.Random(2)
    forms = [save((VERSION_1 / name).read_text()) for save in SAVED_FORMS.values()]
    assert_accepted_or_named(feed(mode, [damage(chance, chance.choice(forms)) for _ in range(300)]))


def with_odd_values(chance, text):
    document = json.loads(text)
    for _ in range(chance.randrange(1, 4)):
        parent = document
        while True:
            key = chance.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
            if not (parent[key] and isinstance(parent[key], (dict, list))) or chance.random() < 0.1:
                break
            parent = parent[key]
        parent[key] = json.loads(json.dumps(chance.choice(ODD_VALUES)))
    return json.dumps(document).encode()


def test_whatever_report_is_accepted_can_be_written_and_read_again(feed, tmp_path):
    chance = random.Random(3)
    text = (VERSION_1 / "report.json").read_text()
    results = feed("report", [with_odd_values(chance, text) for _ in range(300)])
    assert_accepted_or_named(results)
    accepted = [number for number, result in enumerate(results) if result == "ok"]
    for number in accepted:
        ElementTree.parse(tmp_path / f"{number}.junit")
        assert json.loads((tmp_path / f"{number}.sarif").read_text())["version"] == "2.1.0"
    written = [(tmp_path / f"{number}.json").read_bytes() for number in accepted]
    assert set(feed("report", written)) == {"ok"}
