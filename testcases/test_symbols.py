"""Names, lines, variables and code patterns, whichever compiler made the binary."""

import random
import re
import shutil

import pytest

from support.compiler import Compiler
from support.drivers import SUBJECTS, ask
from support.process import output_of
from support.project import require

NAMES = SUBJECTS / "names.cpp"
STATICS = SUBJECTS / "statics.cpp"
NO_TAIL_CALLS = "-fno-optimize-sibling-calls"
# Folding would give two functions with the same body one address.
NO_FOLDING = {"gcc": ["-fno-ipa-icf"], "clang": []}


def describe(binary, *offsets):
    return ask("describe", binary, *(f"{offset:x}" for offset in offsets))


def marked_frames(program, binary=None):
    offsets = [int(line, 16) for line in output_of(program).split()]
    return [place["frames"] for place in describe(binary or program, *offsets)]


def assert_named_as_marked(stacks):
    wanted = {
        number: line.partition("// NAME: ")[2]
        for number, line in enumerate(NAMES.read_text().splitlines(), 1)
        if "// NAME: " in line
    }
    assert {(frames[0]["line"], frames[0]["function"]) for frames in stacks} == set(wanted.items())
    for frames in stacks:
        assert frames[0]["file"].endswith("subjects/names.cpp")
        assert frames[0]["source"].endswith(frames[0]["function"])
        assert all(frame["function"] and frame["file"] and frame["line"] for frame in frames)


def offset_of(binary, name):
    return int(re.search(rf"^(\w+) . {name}$", output_of("nm", binary), re.MULTILINE)[1], 16)


@pytest.mark.parametrize(
    "build",
    [
        "gcc -O0",
        "gcc -O2",
        "gcc -O3 -gdwarf-4 -no-pie",
        "gcc -O2 -flto",
        "gcc -O2 -gsplit-dwarf",
        "gcc -O1 -gz -fdebug-types-section",
        "clang -O0",
        "clang -O2",
        "clang -Os -gdwarf-4 -no-pie",
        "clang -O2 -flto -fuse-ld=lld",
        "clang -O2 -gsplit-dwarf",
    ],
)
def test_names_and_lines_are_the_same_in_every_build(build):
    family, level, *flags = build.split()
    program = Compiler(family, level).file(NAMES, NO_TAIL_CALLS, *NO_FOLDING[family], *flags)
    assert_named_as_marked(marked_frames(program))


def test_symbols_alone_give_the_same_names_as_dwarf(each_cc, tmp_path):
    program = Compiler(each_cc.family, "-O0").file(NAMES)
    output_of("objcopy", "--strip-debug", program, tmp_path / "bare")
    with_dwarf = {frames[0]["function"] for frames in marked_frames(program)}
    without = {frames[0]["function"] for frames in marked_frames(program, tmp_path / "bare")}
    assert with_dwarf == without


def test_inlined_frames_of_the_cxx_library_are_the_runtime():
    program = Compiler("clang", "-O2").file(NAMES, NO_TAIL_CALLS)
    frames = [frame for stack in marked_frames(program) for frame in stack]
    origins = {(frame["function"].startswith("std::"), frame["origin"]) for frame in frames}
    assert origins == {(True, "runtime"), (False, "program")}


def test_dwarf_that_dwz_has_shared_is_read(cc, tmp_path):
    for name in ("one", "two"):
        shutil.copy(cc.file(NAMES), tmp_path / name)
    output_of(require("dwz"), "-m", tmp_path / "shared", "one", "two", cwd=tmp_path)
    assert_named_as_marked(marked_frames(tmp_path / "one"))


def test_an_alias_gets_its_public_name():
    libc = output_of("gcc", "-print-file-name=libc.so.6").strip()
    listing = output_of("nm", "-D", libc)
    names = ["free", "raise", "pthread_cond_wait"]
    offsets = [
        int(re.search(rf"^(\w+) . {name}@@", listing, re.MULTILINE)[1], 16) for name in names
    ]
    assert [place["symbol"] for place in describe(libc, *offsets)] == names


def test_the_way_from_a_variable_to_its_lock(each_cc):
    program = each_cc.file(STATICS, "-rdynamic")
    registry, bare, plain, in_bytes, in_union = describe(
        program,
        offset_of(program, r"_ZZN8Registry8instanceEvE8registry") + 8 + 48 + 8,
        offset_of(program, "bare"),
        offset_of(program, "plain") + 40,
        offset_of(program, "in_bytes"),
        offset_of(program, "in_union"),
    )
    assert registry["symbol"] == "Registry::instance()::registry"
    declaration = STATICS.read_text().splitlines()[registry["variable"]["line"] - 1]
    assert "static Registry registry" in declaration
    assert registry["variable"]["file"].endswith("statics.cpp")
    keys = ("type", "member", "is_array", "behind_storage")
    assert [
        tuple(place["variable"][key] for key in keys)
        for place in (registry, bare, plain, in_bytes, in_union)
    ] == [
        ("Registry", "pools[1].mutex_", False, False),
        ("std::mutex", None, False, False),
        ("pthread_mutex_t", "[1]", True, False),
        ("InBytes", "bytes", False, True),
        ("InUnion", None, False, True),
    ]


def calls_in(binary, objdump, function, callee):
    """The last byte of each call of `callee` in the functions whose symbol holds `function`."""
    bodies = output_of(objdump, "-d", "--no-show-raw-insn", binary).split("\n\n")
    text = "\n".join(body for body in bodies if function in body.partition("\n")[0])
    following = re.findall(rf"\t(?:call|bl)\s.*<[^>]*{callee}[^>]*>\n\s*(\w+):", text)
    return [int(address, 16) - 1 for address in following]


@pytest.mark.parametrize(
    "build",
    [
        "g++ -O0 -fcf-protection",
        "g++ -O2",
        "g++ -O2 -fno-plt",
        "g++ -O2 -shared -fPIC -fcf-protection -Wl,-z,ibtplt",
        "clang++ -O0",
        "clang++ -O2",
        "aarch64-linux-gnu-g++ -O0",
        "aarch64-linux-gnu-g++ -O2 -mbranch-protection=standard",
    ],
)
def test_code_patterns_need_no_debug_data(build, tmp_path):
    compiler, *flags = build.split()
    binary = tmp_path / "statics"
    output_of(require(compiler), STATICS, *flags, "-o", binary)
    functions = [offset_of(binary, name) for name in ("does_nothing", "clears", "unlocks")]
    assert [place["only_returns"] for place in describe(binary, *functions)] == ["yes", "no", "no"]

    objdump = "aarch64-linux-gnu-objdump" if "aarch64" in compiler else "objdump"
    caller = "_ZNSt5mutex4lockEv" if "-O0" in flags else "locks_std"
    sites = [
        *calls_in(binary, objdump, caller, "mutex_lock"),
        *calls_in(binary, objdump, "locks_plain", "mutex_lock"),
    ]
    assert [place["throws"] for place in describe(binary, *sites)] == ["yes", "no"]


def test_a_damaged_binary_is_survived(cc, tmp_path):
    program = cc.file(STATICS)
    offsets = [offset_of(program, name) + 4 for name in ("locks_std", "main", "bare", "in_union")]
    chance = random.Random(1)
    for _ in range(25):
        data = bytearray(program.read_bytes())
        for _ in range(chance.choice([3, 30, 300])):
            data[chance.randrange(len(data))] = chance.randrange(256)
        (tmp_path / "damaged").write_bytes(data)
        assert all(place["frames"] for place in describe(tmp_path / "damaged", *offsets))
