import os
import shutil
import subprocess
import sys

import pytest
import trio

from oxo_server.launch import build_process
from oxo_server.launch.toolchains import find_tool
from oxo_server.submissions import building
from oxo_server.submissions.building import build
from oxo_server.submissions.cache import prune
from oxo_server.submissions.sources import cached_source, take_in
from tests.submissions.support import archive, contents, folder

PY = "print('ok')\n"
C = '#include <stdio.h>\nint main(void) { puts("ok"); }\n'
RUST = 'fn main() { println!("ok"); }\n'
CARGO = '[package]\nname = "ann"\nversion = "0.1.0"\nedition = "2021"\n'
STALE = b"\xcf\xfa\xed\xfe\0built on a Mac"


def case(name, tool, *values):
    missing = pytest.mark.skipif(find_tool(tool) is None, reason=f"{tool} is not installed")
    return pytest.param(*values, id=name, marks=missing)


async def built_from(field, files, **options):
    return await build(take_in(archive(field / "ann", files)), **{"sandboxed": False} | options)


def output_of(built, tmp_path):
    """Run the program in a copy of its directory, as a game does."""
    assert built.failure is None, built.log
    copy = shutil.copytree(built.directory, tmp_path / "copy", symlinks=True)
    words = [sys.executable if word == "python3" else word for word in built.words]
    return subprocess.run(words, cwd=copy, stdout=subprocess.PIPE, text=True, check=True).stdout


WORKING = [
    case("upper case", "python3", {"Main.PY": PY, "scratch.py": "def ("}),
    case("shadows a module", "python3", {"random.py": "import random\nrandom.random()\n" + PY}),
    case("dash", "python3", {"-x.py": PY}),
    case(
        "package",
        "python3",
        {"ann/__init__.py": "", "ann/__main__.py": "from . import a\nid(a)", "ann/a.py": PY},
    ),
    case(
        "src layout",
        "python3",
        {"pyproject.toml": "", "src/p/main.py": "import p.a\nid(p)", "src/p/a.py": PY},
    ),
    case("chores in a Makefile", "make", {"bot.py": PY, "Makefile": "lint:\n\tfalse\n"}),
    case(
        "CommonJS",
        "node",
        {"go.js": "console.log(require('./bot'))", "bot.js": "module.exports = 'ok'"},
    ),
    case("ES module", "node", {"Ann.JS": "import fs from 'node:fs'\nfs.writeSync(1, 'ok\\n')"}),
    case(
        "package.json",
        "node",
        {"package.json": '{"main": "lib/z"}', "lib/z.js": "console.log('ok')", "bot.js": ""},
    ),
    case(
        "C",
        "cc",
        {
            "src/Play Me.C": '#include "search.h"\n#include "unity.c"\nint main() { say(one); }',
            "src/unity.c": "int one = 1;",
            "src/search.c": "#include <math.h>\n#include <stdio.h>\n"
            'void say(int x) { if (cos(x)) puts("ok"); } // int main() {',
            "include/search.h": "void say(int);",
            "old/search.c": "void say(int x) {}",
            "tests/test_search.c": "int main() {}",
            "bot": STALE,
        },
    ),
    case(
        "C++ with C",
        "c++",
        {
            "a.cc": 'extern "C" void say(); consteval int z() { return 0; }\n'
            "int main() { say(); return z(); }",
            "say.c": '#include <stdio.h>\nvoid say(void) { char *new = "ok"; puts(new); }',
        },
    ),
    case("Rust", "rustc", {"my bot.v2.rs": RUST}),
    case(
        "Java",
        "javac",
        {
            "src/ann smith.java": b"package a.b; // caf\xe9\r\nclass Z { Object o = Z.class; }\n"
            b"public final class Bot { static class In {}\n"
            b"public static void main(String[] a) { System.out.println(Util.OK); } }",
            "src/Util.java": '\ufeffpackage a.b; class Util { static String OK = "ok"; }',
            "src/BotTest.java": "import org.junit.Test; class BotTest {}",
        },
    ),
    case(
        "Makefile",
        "make",
        {
            "README.md": "",
            "code/makefile": "\ufeffzed: a.o\r\n\tcc -o obj/zed a.o\r\n",
            "code/obj/": "",
            "code/a.c": C,
            "code/a.o": STALE,
            "code/zed": STALE,
        },
    ),
    case("script", "python3", {"start": "\ufeff#!/bin/sh\r\necho ok\r\n", "notes.txt": ""}),
    case("run a script", "python3", {"bot.toml": 'run = "go ok"', "go": 'echo "$1"\r\n'}),
    case(
        "run a list",
        "python3",
        {"Bot.toml": "\ufeffversion = 1\r\nrun = ['./b b.py']\r\n", "b b.py": PY, "main.py": "("},
    ),
    case(
        "run a shell", "python3", {"bot.toml": 'run = "cd d && ./x"', "d/x": "#!/bin/sh\necho ok"}
    ),
    case("pasted", "python3", {"bot.toml": 'run = "python3\xa0e\u0301.py"', "e\u0301.py": PY}),
    case("run alone", "cc", {"bot.toml": 'run = "./two -x"', "one.c": "main() {", "two.c": C}),
    case(
        "run needs no compiler",
        "python3",
        {"bot.toml": 'run = "./go.sh"', "go.sh": "echo ok", "a.py": PY, "tool.c": "main() {"},
    ),
    case("build alone", "cc", {"bot.toml": 'build = "cc a.c -o z"', "a.c": C}),
    case(
        "build and run",
        "python3",
        {"bot.toml": 'build = "./b.sh"\nrun = "cat out"', "b.sh": "echo ok > out; mkfifo pipe"},
    ),
]


@pytest.mark.parametrize("files", WORKING)
async def test_an_entrant_is_built_and_runs(field, tmp_path, files):
    assert output_of(await built_from(field, files), tmp_path) == "ok\n"


@pytest.mark.skipif(find_tool("cargo") is None, reason="cargo is not installed")
async def test_only_the_program_is_kept_of_cargos_output(field, tmp_path):
    files = {"Cargo.toml": CARGO, "src/main.rs": RUST, "bot.toml": 'run = "cargo run -r -- -x"'}
    built = await built_from(field, files)
    assert output_of(built, tmp_path) == "ok\n"
    assert built.words == ("./target/release/ann", "-x")
    assert set(contents(built.directory)) == {*files, "Cargo.lock", "target/release/ann"}


def with_manifest(text):
    return {"bot.py": PY, "bot.toml": text}


FAILING = [
    case("Python", "python3", {"bot.py": "import a", "a.py": "\ndef ("}, "a.py:2: SyntaxError"),
    case("JavaScript", "node", {"bot.js": "\nlet = = 1"}, "does not build: bot.js:2: SyntaxError"),
    case("C", "cc", {"bot.c": "int main() {\nreturn x; }"}, "does not build: bot.c:2:8: error:"),
    case("linker", "cc", {"bot.c": "int f(); int main() { f(); }"}, "undefined reference to"),
    case("Rust", "rustc", {"bot.rs": "fn main() { x }"}, "bot.rs:1:13: error[E0425]"),
    case(
        "crates",
        "cargo",
        {"Cargo.toml": CARGO + '[dependencies]\nnot-vendored = "1"', "src/main.rs": RUST},
        "needs crates from the network",
    ),
    case("make", "make", {"Makefile": "a:\n    cc a.c", "a.c": C}, "missing separator"),
    *(
        case(failure, "python3", files, failure)
        for files, failure in [
            ({"notes.txt": "x"}, "has no program that we recognise"),
            ({"a.c": "int f;"}, "has no main function"),
            ({"a.py": PY, "b.py": PY}, "add a bot.toml that says which: a.py, b.py"),
            ({"../a.py": PY}, "holds a path that leads outside it"),
            ({"a.py": PY, "src/bot.toml": ""}, "not in its top folder: src/bot.toml"),
            ({"a.js": "", "package.json": "{"}, "package.json that is not JSON"),
            (with_manifest("rn = 'x'"), "has a bad bot.toml: unknown key 'rn'; did you mean run?"),
            (with_manifest("run = python"), "has a bad bot.toml: not TOML"),
            (with_manifest(b"run = '\xe9'"), "has a bad bot.toml: line 1: not UTF-8"),
            (with_manifest("run = 3"), "run takes a string or a list"),
            (with_manifest("run = []"), "run is empty"),
            (with_manifest('run = "a \'b"'), "no closing quotation"),
            (with_manifest("version = 2"), "version is that of the format"),
            (with_manifest("protocol = 'uci'"), "unknown protocol 'uci'"),
            (with_manifest("run = 'python3 Bot.py'"), "says to run: Bot.py"),
            (with_manifest("build = 'false'"), "does not build: its build exited with status 1"),
            (with_manifest("build = 'echo $PWD/x: error: y; false'"), "build: x: error: y"),
            (with_manifest("build = 'ln -s .. up'"), "holds a link that leads outside it: up"),
            (with_manifest("build = 'dd of=big bs=1 seek=200000000 count=0'"), "than 128 MB"),
        ]
    ),
]


@pytest.mark.parametrize(("files", "failure"), FAILING)
async def test_a_failure_says_what_to_mend(field, tmp_path, files, failure):
    built = await built_from(field, files)
    assert failure in built.failure
    assert built.directory is None
    assert built.failure.isprintable()
    assert " /" not in built.failure


async def test_the_protocol_comes_from_the_manifest(field):
    built = await built_from(field, with_manifest("protocol = 'CodinGame'"))
    assert (built.protocol, built.language) == ("codingame", "Python")
    assert built.words == ("python3", "bot.py")


@pytest.mark.parametrize("command", ["true", "false"])
async def test_a_version_is_built_once_even_by_several_at_once(field, command):
    source = take_in(folder(field / "ann", with_manifest(f"build = '{command}'")))
    starts, results = [], set()

    async def build_it():
        results.add(await build(source, sandboxed=False, on_start=lambda: starts.append(1)))

    async with trio.open_nursery() as nursery:
        for _ in range(3):
            nursery.start_soon(build_it)
    assert (len(starts), len(results)) == (1, 1)


async def test_a_changed_tool_or_a_damaged_cache_builds_again(field, tmp_path, monkeypatch):
    tool = folder(tmp_path / "bin", {"python3": ""}) / "python3"
    monkeypatch.setattr(building, "find_tool", lambda _: tool)
    starts = []
    first = await built_from(field, {"bot.py": PY})
    os.utime(tool, (1, 1))
    second = await built_from(field, {"bot.py": PY}, on_start=lambda: starts.append(1))
    shutil.rmtree(second.directory)
    third = await built_from(field, {"bot.py": PY}, on_start=lambda: starts.append(1))
    assert first.directory != second.directory == third.directory
    assert len(starts) == 2
    assert set(contents(third.directory)) == {"bot.py"}


async def test_time_outs_and_missing_tools_are_not_cached(field, entrant_cache, monkeypatch):
    monkeypatch.setattr(build_process, "MAX_BUILD_S", 0.05)
    slow = await built_from(field, with_manifest("build = 'sleep 30'"))
    assert slow.failure == "does not build: its build took more than 0.05 s"
    monkeypatch.setattr(build_process, "MAX_BUILD_S", 60)
    for command in ("no-such-compiler", "no-such-compiler; exit"):
        unknown = await built_from(field, with_manifest(f"build = '{command}'"))
        assert "no-such-compiler" in unknown.failure
    monkeypatch.setattr(building, "find_tool", lambda _: None)
    missing = await built_from(field, {"bot.rs": RUST})
    assert missing.failure == "cannot be built, because rustc is not installed"
    assert not any((entrant_cache / "builds").iterdir())


async def test_a_build_is_pruned_with_its_source(field):
    built = await built_from(field, with_manifest("build = ''"))
    os.utime(built.directory.parent, (1, 1))
    prune(pytest.fail)
    assert built.directory.exists()
    os.utime(cached_source(built.version).directory, (1, 1))
    prune(pytest.fail)
    assert not built.directory.exists()


async def test_a_long_log_keeps_its_start_and_its_end(field):
    built = await built_from(field, with_manifest("build = 'seq 100000'"))
    assert len(built.log.encode()) <= 64 * 1024
    assert built.log.startswith("1\n2\n")
    assert built.log.endswith("\n100000\n")
