import shutil
import sys
import time
from types import SimpleNamespace

import pytest

from oxo_server.submissions import watching
from oxo_server.submissions.watching import FolderWatch
from tests.submissions.support import folder


class Watcher:
    """A `FolderWatch` on a clock that the test moves."""

    def __init__(self, field, monkeypatch):
        self.now, self.notices = 0.0, []
        clock = SimpleNamespace(monotonic=lambda: self.now, time=lambda: time.time() + self.now)
        monkeypatch.setattr(watching, "time", clock)
        self.watch = FolderWatch(field, self.notices.append)

    def after(self, seconds):
        self.now += seconds
        found = self.watch.poll()
        return {entry.name: (source.directory / "bot.py").read_text() for entry, source in found}


@pytest.fixture
def watcher(field, monkeypatch):
    folder(field, {"ann/bot.py": "1"})
    return Watcher(field, monkeypatch)


def test_an_entry_is_taken_once_it_is_still(field, watcher):
    assert watcher.after(0) == {}
    assert watcher.watch.is_settling
    assert watcher.after(3) == {"ann": "1"}
    assert not watcher.watch.is_settling
    for text in ("22", "333"):
        folder(field, {"ann/bot.py": text, "bo/bot.py": text})
        assert watcher.after(1) == watcher.after(2) == {"ann": "1"}
    assert watcher.after(1) == {"ann": "333", "bo": "333"}


def test_an_old_entry_is_taken_at_once_and_not_read_again(watcher, monkeypatch):
    assert watcher.after(60) == {"ann": "1"}
    monkeypatch.setattr(watching, "take_in", pytest.fail)
    assert watcher.after(60) == {"ann": "1"}


def test_an_entry_may_be_gone_for_a_moment(field, watcher):
    watcher.after(60)
    shutil.rmtree(field / "ann")
    assert watcher.after(1) == watcher.after(2) == {"ann": "1"}
    folder(field, {"ann/bot.py": "22"})
    assert watcher.after(2) == {"ann": "1"}
    assert watcher.after(3) == {"ann": "22"}
    shutil.rmtree(field / "ann")
    assert watcher.after(1) == {"ann": "22"}
    assert watcher.after(3) == {}
    assert not watcher.watch.is_settling


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says how a file was opened")
def test_a_stalled_copy_is_waited_for(field, watcher):
    with (field / "ann/bot.py").open("a"):
        assert watcher.after(60) == watcher.after(1) == watcher.after(60) == {}
    with (field / "ann/bot.py").open():
        assert watcher.after(3) == {"ann": "1"}
    assert watcher.notices == ["waiting for ann, which a program is still writing"]


def test_notices_are_given_once_and_a_missing_folder_changes_nothing(field, watcher):
    folder(field, {"grades.csv": ""})
    watcher.after(60)
    away = field.rename(field.with_name("away"))
    assert watcher.after(60) == watcher.after(60) == {"ann": "1"}
    away.rename(field)
    assert watcher.after(60) == {"ann": "1"}
    skipped, unreadable = watcher.notices
    assert skipped.startswith("grades.csv is skipped")
    assert unreadable.startswith("cannot read")


def test_a_source_that_left_the_cache_is_taken_in_again(watcher, entrant_cache):
    watcher.after(60)
    shutil.rmtree(entrant_cache)
    assert watcher.after(1) == {"ann": "1"}
