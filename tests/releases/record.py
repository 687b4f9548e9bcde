"""Record what the installed release does, so that the tests hold every later one to it.

To pin a release, check out its commit, and run this from the repository's root:

    .venv/bin/python -m tests.releases.record

It fills the folder `tests/releases/VERSION`, which the tests find by themselves. Commit it.

A new folder starts with the previous release's config files, and with its database as this release
upgrades it. To cover what the release has added, first put config files with the new keys in the
folder, and add scenarios to `probes`. The recorder never replaces a file, because a recording is
the promise: when a test fails, mend the product.
"""

import json
import shutil
from contextlib import chdir
from importlib.metadata import version
from tempfile import TemporaryDirectory

from oxo_bots import HOUSE_BOTS
from tests.releases.probes import bots, commands, library, training, wire
from tests.releases.support import HERE, RELEASES, USER_FILES, copy_files, run_oxo

RECORDINGS = {
    "exports": lambda _: library.exports(),
    "messages": lambda _: library.messages(),
    "library": library.results,
    "flags": lambda _: commands.flags(),
    "outputs": commands.outputs,
    "unfinished": commands.make_unfinished_events,
    "server": wire.server_transcripts,
    "stdio": lambda _: wire.stdio_transcripts(),
    "bots": lambda _: {name: bots.house_bot(name) for name in HOUSE_BOTS},
    "training": training.make_runs,
}


def inherit_files(release):
    previous = [folder for folder in RELEASES if folder != release][-1]
    for name in USER_FILES:
        if not (release / name).exists():
            shutil.copy(previous / name, release)
    copy_files(previous, "arena.db")
    (release / "games.jsonl").write_text(run_oxo("export", "--db", "arena.db"))
    run_oxo("backup", "--db", "arena.db", release / "arena.db")


def to_json(value, indent=""):
    """Give each message or entry a line of its own, so that the file can be read and searched."""
    line = json.dumps(value, ensure_ascii=False)
    if len(line) <= 100 or len(indent) >= 6 or not isinstance(value, dict | list | tuple):
        return line
    inner = indent + "  "
    if isinstance(value, dict):
        items = (f"{inner}{json.dumps(key)}: {to_json(item, inner)}" for key, item in value.items())
    else:
        items = (inner + to_json(item, inner) for item in value)
    return line[0] + "\n" + ",\n".join(items) + "\n" + indent + line[-1]


def main():
    release = HERE / version("oxo-arena")
    release.mkdir(exist_ok=True)
    if not (release / "arena.db").exists():
        with TemporaryDirectory() as scratch, chdir(scratch):
            inherit_files(release)
    for name, probe in RECORDINGS.items():
        if not (path := release / f"{name}.json").exists():
            with TemporaryDirectory() as scratch, chdir(scratch):
                path.write_text(to_json(probe(release)) + "\n", encoding="utf-8")
            print("recorded", path.relative_to(HERE))


if __name__ == "__main__":
    main()
