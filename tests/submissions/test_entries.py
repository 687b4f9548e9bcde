import os
from pathlib import Path

import pytest

from oxo_engine.errors import InputError
from oxo_protocol.text import checked_name, name_key
from oxo_server.submissions.entries import Entry, entry_at, find_entries
from tests.submissions.support import folder


def names(field):
    return {entry.path.name: entry.name for entry in find_entries(field, lambda _: None)}


def test_entrants_are_named_after_their_files_and_the_rest_is_skipped(field):
    entrants = ["Zoe.ZIP", "j.smith/a.py", "Jose\u0301 M.PY", "bo.tar.gz", "al.rar", "_x&y.c"]
    ignored = [".hidden.py", "a.zip.part", "b.zip.crdownload", "c.tmp", "d.py~", "__MACOSX/a.py"]
    folder(field, dict.fromkeys([*entrants, *ignored, "grades.csv", "Thumbs.db"], "x"))
    notices = []
    found = [entry.name for entry in find_entries(field, notices.append)]
    assert found == ["al", "bo", "j.smith", "Jos\u00e9 M", "x_y", "Zoe"]
    assert notices == ["grades.csv is skipped: it is not a folder, a zip archive or a source file"]


def test_a_name_that_is_not_utf_8_is_read_as_latin_1(field):
    folder(field, {os.fsdecode(b"Ren\xe9.py"): "x"})
    assert list(names(field).values()) == ["Ren\u00e9"]


def test_names_that_clash_are_told_apart_whoever_else_enters(field):
    long = "x" * 50
    clashing = ["ann/a.py", "ann.py", "Ann.zip", "bo/a.py", "Bo/a.py", f"{long}1.c", f"{long}2.c"]
    before = names(folder(field, dict.fromkeys(clashing, "x")))
    assert [before[name] for name in ("ann", "ann.py", "Ann.zip")] == ["ann", "ann.py", "Ann.zip"]
    assert len({name_key(checked_name(name)) for name in before.values()}) == len(clashing)
    after = names(folder(field, {"aaron.py": "x", "ann-2.py": "x"}))
    assert after == before | {"aaron.py": "aaron", "ann-2.py": "ann-2"}


def test_one_entrant_is_found_by_its_path(field, monkeypatch):
    ann = folder(field / "ann", {"bot.py": "x", "notes.txt": "x"})
    monkeypatch.chdir(ann)
    assert entry_at(Path()) == Entry("ann", ann)
    assert entry_at(Path("bot.py")) == Entry("bot", ann / "bot.py")
    with pytest.raises(InputError, match=r"notes\.txt is no entrant"):
        entry_at(Path("notes.txt"))
    with pytest.raises(InputError, match="cannot read gone: No such file"):
        entry_at(Path("gone"))
    with pytest.raises(InputError, match="cannot read gone: No such file"):
        find_entries(Path("gone"), print)
