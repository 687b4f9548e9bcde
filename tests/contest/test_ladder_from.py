"""`oxo ladder --from`, once and unattended."""

import json
import queue
import shutil
import sys
import threading
from pathlib import Path

import pytest

from tests.commands import PATIENCE_S, oxo, oxo_json, running, stored
from tests.contest.support import QUICK, enter, needs_sandbox

# The real command, except that it looks more often, and that a few games settle a rating.
IMPATIENT = """
import functools, oxo_cli, oxo_cli.ladder as ladder, oxo_server.events.batch_ladder as batch
ladder.POLL_S, batch.MAX_GAMES_TO_SETTLE = 0.05, 4
ladder.FolderWatch = functools.partial(ladder.FolderWatch, quiet_s=0.2)
oxo_cli.main()
"""


def mark(name):
    return f"open({str(Path(name).resolve())!r}, 'a').write('x')"


@needs_sandbox
@pytest.mark.xdist_group("sandbox")
def test_each_version_of_an_entrant_has_its_own_rating():
    enter("a")
    Path("field/broken.py").write_text("def (\n")
    flags = ("ladder", "greedy", "--from", "field", *QUICK, "--games", 2, "--report", "site")
    oxo_json(*flags)
    enter("a", start="improved = True")
    rows = oxo_json(*flags)["ratings"]
    summary = sorted((row["name"], row["games"], row.get("status", "old")[:14]) for row in rows)
    assert summary == [
        ("a", 2, "ok"),
        ("a", 2, "old"),
        ("broken", 0, "does not build"),
        ("greedy", 4, "ok"),
    ]
    assert "broken" in Path("site/index.html").read_text()


def test_a_watched_ladder_rates_what_arrives_and_then_rests():
    Path("field").mkdir()
    flags = ("--from", "field", "--watch", "--no-sandbox", *QUICK, "--games", 2, "--json")
    with running(sys.executable, "-P", "-c", IMPATIENT, "ladder", *flags) as ladder:
        lines = queue.Queue()
        reader = threading.Thread(target=lambda: list(map(lines.put, ladder.stderr)), daemon=True)
        reader.start()

        def hear(text):
            heard = [lines.get(timeout=PATIENCE_S)]
            while text not in heard[-1]:
                heard.append(lines.get(timeout=PATIENCE_S))
            return "".join(heard)

        def versions():
            return {
                pair
                for record in stored()
                for pair in zip(record.players, record.versions, strict=True)
            }

        hear("fewer than two bots. Waiting for changes")
        enter("a")
        enter("b")
        hear("The ratings are settled")
        assert len(versions()) == 2

        whole = enter(".c").joinpath("bot.py").read_text()
        with Path("field/c.py").open("w") as copying:
            copying.write(whole[:100])
            copying.flush()
            enter("a", start="improved = True")
            assert "Building c" not in hear("The ratings are settled")
            assert sorted(name for name, _ in versions()) == ["a", "a", "b"]
            copying.write(whole[100:])
        assert "does not" not in hear("The ratings are settled")
        assert sorted(name for name, _ in versions()) == ["a", "a", "b", "c"]

        # It starts for its trial and its check, and never again. Each start leaves a mark.
        starts = Path("starts").resolve()
        enter(
            "tired", start=f"if open({str(starts)!r}, 'a').tell() >= 3: sys.exit()\n{mark(starts)}"
        )
        Path("field/dead.py").write_text(mark("deaths"))
        while "dead" not in (said := hear("The ratings are settled")):
            assert "tired" in said
        deaths = Path("deaths").read_text()
        assert 3 <= sum(record.forfeit for record in stored()) <= 6
        shutil.rmtree("field/tired")
        hear("The ratings are settled")
        assert Path("deaths").read_text() == deaths

        games = len(stored())
        oxo("league", "retire", "b")
        hear("The ratings are settled")
        oxo("stop")
        result = json.loads(ladder.stdout.read())
        assert ladder.wait() == 0
        reader.join()
    assert result["added"] == games == len(stored())
    assert "b" not in {row["name"] for row in result["ratings"]}
