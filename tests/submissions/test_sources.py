import os
import shutil
import stat
import time
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePath as Link

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oxo_server.errors import JobError
from oxo_server.submissions import folders
from oxo_server.submissions.cache import cache_root, prune
from oxo_server.submissions.file_set import FileSet
from oxo_server.submissions.sources import cached_source, pack, take_in, unpack
from tests.submissions.support import archive, contents, folder, zipped

BOT = {"bot.py": b"print(1)\n", "data/book.txt": b"a\r\nb\r\n"}
JUNK = dict.fromkeys(
    [
        *(".DS_Store", "data/._book.txt", "Thumbs.db", ".git/HEAD", "__pycache__/a.pyc", "bot.py~"),
        *("env/pyvenv.cfg", "env/lib/site.py"),
    ],
    "junk",
) | {"env/bin/python": Link("/usr/bin/python3")}
both_forms = pytest.mark.parametrize("make", [folder, archive])


def under(prefix, files):
    return {f"{prefix}/{name}": content for name, content in files.items()}


@both_forms
@pytest.mark.parametrize(
    "files",
    [
        BOT | JUNK,
        under("my bot/final", BOT | JUNK) | {"__MACOSX/my bot/._final": "junk"},
        {"upload.ZIP": zipped(under("bot", BOT)), "report.pdf": "x", "notes.txt": "x"},
        BOT | {"bot.py": b"\xef\xbb\xbfprint(1)\r\n"},
        BOT | {"bot.py": "print(1)\r\n".encode("utf-16")},
    ],
)
def test_the_packaging_is_no_part_of_a_version(field, make, files):
    source = take_in(make(field / "ann", files))
    assert contents(source.directory) == BOT
    assert source == take_in(folder(field / "plain", BOT))


def test_a_version_changes_only_with_names_and_contents(field):
    ann = folder(field / "ann", BOT)
    before, first = contents(field), take_in(ann)
    (ann / "bot.py").chmod(0o700)
    os.utime(ann / "bot.py", (1, 1))
    assert take_in(ann) == first
    assert contents(field) == before
    (ann / "bot.py").rename(ann / "main.py")
    second = take_in(ann)
    third = take_in(folder(ann, {"main.py": "print(2)"}))
    assert len({first.version, second.version, third.version}) == 3
    assert contents(first.directory) == BOT


def test_data_and_binaries_are_never_altered(field):
    files = {
        "a.csv": b"\xef\xbb\xbfa\r\n",
        "app.pyz": b"#!/bin/sh\r\n\0\r\n",
        "w.bin": b"\xff\xfe\r\n",
    }
    assert contents(take_in(folder(field / "ann", files)).directory) == files


@both_forms
def test_a_vendored_crate_is_left_as_its_checksums_say(field, make):
    crate = {".cargo-checksum.json": b"{}", ".github/ci.yml": b"", "lib.rs": b"\r\n"}
    files = {"Cargo.toml": b""} | under("vendor/a", crate)
    assert contents(take_in(make(field / "ann", files)).directory) == files


@both_forms
def test_target_is_junk_only_beside_cargo_toml(field, make):
    files = {"Cargo.toml": b"", "target/debug/bot": b"", "src/target/mod.rs": b""}
    kept = contents(take_in(make(field / "ann", files)).directory)
    assert set(kept) == {"Cargo.toml", "src/target/mod.rs"}


@pytest.mark.parametrize("raw", ["d\\\u00e9.py".encode(), "./d/e\u0301.py".encode(), b"d/\x82.py"])
def test_names_in_a_zip_are_read_however_they_were_written(field, raw):
    stand_in = "X" * len(raw)
    data = zipped({stand_in: "1", "bot.py": "2"}).replace(stand_in.encode(), raw)
    assert set(contents(take_in(archive(field / "ann", data)).directory)) == {
        "d/\u00e9.py",
        "bot.py",
    }


@both_forms
def test_links_that_stay_inside_work(field, make):
    files = under("w", BOT | {"book": Link("d/../../w/d/book.txt"), "d": Link("data")})
    directory = take_in(make(field / "ann", files)).directory
    assert (directory / "book").read_bytes() == BOT["data/book.txt"]
    assert (directory / "book").resolve() == directory / "data/book.txt"


@both_forms
@pytest.mark.parametrize(
    ("files", "problem"),
    [
        (BOT | {"x": Link("../bob")}, "holds a link that leads outside it: x"),
        (BOT | {"x": Link("/nowhere")}, "holds a link that leads outside it: x"),
        (BOT | {"a": Link(), "x": Link("a/..")}, "holds a link that leads outside it: x"),
        (under("w", BOT | {"x": Link("..")}), "holds a link that leads outside it: x"),
        (BOT | {"a": Link("b"), "b": Link("a")}, "holds links that lead in a circle: a"),
        ({"\u00e9": "", "e\u0301": ""}, "holds two files with the same name: \u00e9"),
        ({"d/" * 40 + "bot.py": ""}, "holds folders more than 32 deep"),
        ({str(n): "" for n in range(2001)}, "holds more than 2,000 files"),
        ({"bot.rar": "x"}, "is a .rar archive, which we do not read; hand in a zip"),
        ({".DS_Store": "x"}, "is empty"),
    ],
)
def test_a_bad_entrant_has_a_problem_and_a_stable_version(field, make, files, problem):
    path = make(field / "ann", files)
    source = take_in(path)
    assert (source.problem, source.directory) == (problem, None)
    assert take_in(path).version == source.version != take_in(make(field / "bo", BOT)).version


def encrypted():
    data = bytearray(zipped({"bot.py": "x"}))
    data[data.index(b"PK\x01\x02") + 8] |= 1
    return bytes(data)


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        ({"../x.py": ""}, "holds a path that leads outside it: ../x.py"),
        ({"a\\..\\..\\x": ""}, "holds a path that leads outside it: a/../../x"),
        ({"/x.py": ""}, "holds a path that leads outside it: /x.py"),
        ({"C:\\x.py": ""}, "holds a path that leads outside it: C:/x.py"),
        ({"../\x1b\n": ""}, "holds a path that leads outside it: ../\\x1b\\n"),
        ([("a", "1"), ("a", "2")], "holds two files with the same name: a"),
        ({"a": "", "a/b": ""}, "holds a folder and a file with the same name: a"),
        ({"a": Link("c"), "a/b": ""}, "holds a folder and a file with the same name: a"),
        ({"x" * 300: ""}, "holds a path that is too long: xxx"),
        (encrypted(), "is a zip archive with a password"),
        (zipped(BOT, zipfile.ZIP_BZIP2), "is a zip archive with an unusual compression method"),
        (zipped(BOT)[:-30], "is a damaged or incomplete zip archive"),
        (zipped(BOT, zipfile.ZIP_STORED).replace(b"print", b"PRINT"), "is a damaged"),
        ({"a.zip": zipped({"b.zip": zipped({"c.zip": zipped(BOT)})})}, "has zip archives more"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_zip_is_refused(field, files, problem):
    assert take_in(archive(field / "ann", files)).problem.startswith(problem)
    assert os.listdir(field) == ["ann.zip"]  # noqa: PTH208


@given(st.lists(st.tuples(st.integers(0, 10_000), st.integers(0, 255)), min_size=1, max_size=4))
def test_no_damage_to_a_zip_raises(field, damage):
    data = bytearray(zipped(BOT | {"l": Link("bot.py")}))
    for place, byte in damage:
        data[place % len(data)] = byte
    source = take_in(archive(field / "ann", bytes(data)))
    assert (source.problem is None) == (source.directory is not None)


def test_the_size_is_counted_while_unpacking(field):
    bomb = archive(field / "bomb", {"a": bytes(33 << 20), "b": bytes(33 << 20)})
    sparse = folder(field / "sparse", {"big": ""})
    os.truncate(sparse / "big", 1 << 36)
    assert take_in(bomb).problem == take_in(sparse).problem == "is larger than 64 MB"


def test_pipes_and_linked_entries_are_refused(field):
    ann = folder(field / "ann", BOT)
    folder(field, {"copycat": Link("ann"), "thief.py": Link("ann/bot.py")})
    for name in ("copycat", "thief.py"):
        assert take_in(field / name).problem.startswith("is a link")
    os.mkfifo(ann / "pipe")
    os.mkfifo(field / "bo.py")
    assert take_in(ann).problem == "holds a pipe, socket or device: pipe"
    assert take_in(field / "bo.py").problem == "holds a pipe, socket or device: bo.py"
    assert take_in(field / "gone").problem.startswith("cannot be read (No such file")


@pytest.mark.parametrize("name", ["bot.py", "data"])
def test_a_link_that_is_swapped_in_is_not_followed(field, monkeypatch, name):
    ann, rival = folder(field / "ann", BOT), folder(field / "rival", BOT)
    lstat = os.lstat

    def look_then_swap(path, **options):
        status = lstat(path, **options)
        if path == name:
            (ann / name).rename(field / "away")
            (ann / name).symlink_to(rival / name)
        return status

    monkeypatch.setattr(folders.os, "lstat", look_then_swap)
    problem = take_in(ann).problem
    assert problem.startswith("cannot be read")
    assert problem.endswith(name)


def test_several_may_take_in_one_entrant_at_once(field, entrant_cache):
    ann = folder(field / "ann", BOT)
    with ThreadPoolExecutor(8) as pool:
        (source,) = set(pool.map(take_in, [ann] * 16))
    assert contents(source.directory) == BOT
    assert not any((entrant_cache / "tmp").iterdir())
    assert stat.S_IMODE(cache_root().stat().st_mode) == 0o700


def test_a_damaged_copy_in_the_cache_is_replaced(field):
    ann = folder(field / "ann", BOT)
    (take_in(ann).directory / "bot.py").write_text("")
    assert contents(take_in(ann).directory) == BOT


def test_a_cache_that_cannot_be_written_is_the_hosts_failure(field, entrant_cache):
    entrant_cache.write_text("a file is in the way")
    with pytest.raises(JobError, match="cannot use the cache of entrants"):
        take_in(folder(field / "ann", BOT))


def test_a_source_travels_to_another_cache(field, entrant_cache):
    source = take_in(folder(field / "ann", BOT | {"l": Link("data")}))
    blob = pack(source.version)
    shutil.rmtree(entrant_cache)
    assert cached_source(source.version) is None
    with pytest.raises(JobError, match="no longer in the cache"):
        pack(source.version)
    escaping = FileSet({"../x": b""})
    for version, data in [
        (source.version, blob[:-20]),
        ("0" * 12, blob),
        (escaping.version, zlib.compress(msgspec.msgpack.encode(escaping))),
    ]:
        with pytest.raises(JobError, match="arrived damaged"):
            unpack(version, data)
    assert unpack(source.version, blob) == cached_source(source.version) == source
    assert (source.directory / "l/book.txt").is_file()


def test_pruning_removes_only_our_own_unused_items(field, entrant_cache):
    old, used = (take_in(folder(field / name, {"bot.py": name})) for name in ("old", "used"))
    left, foreign = (folder(entrant_cache / "tmp" / name, {"a": ""}) for name in ("oxo-1", "mine"))
    for path in (old.directory, used.directory, left, foreign):
        os.utime(path, (time.time() - 31 * 86400,) * 2)
    cached_source(used.version)
    prune(pytest.fail)
    kept = [path.exists() for path in (old.directory, used.directory, left, foreign)]
    assert kept == [False, True, False, True]
