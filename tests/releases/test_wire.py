"""A client of a release hears what it heard. It ignores new fields and new types of message."""

import re

from tests.releases.probes import wire
from tests.releases.support import assert_none, differences, recording


def without_new_types(transcripts, release):
    known = recording(release, "messages")["server"]
    return {
        name: [line for line in lines if ">" in line or line["<"]["type"] in known]
        for name, lines in transcripts.items()
    }


def missing_lines(old, new):
    """Text may gain lines, and a line may gain words at its end, such as one more house bot."""
    for was, now in zip(old, new, strict=True):
        rest = iter(now["<"])
        for line in was["<"]:
            if not any(candidate.startswith(line) for candidate in rest):
                yield f"the answer to `{was['>']}` lacks {line!r}: {now['<']}"
                break


def test_a_server_answers_as_it_did(release):
    old, new = recording(release, "server"), wire.server_transcripts(release)
    new["json"] = without_new_types(new["json"], release)
    if release.name == "0.1.0":
        # These results were wrong: they gave a certainty of 1.0 from two games.
        pages = [old["http"][f"/api/event?event={event}"][2] for event in (2, 5)]
        for answer in [*pages, old["json"]["questions"][36]["<"]]:
            answer["match"]["los"] = 0.875
        # So were these: a trend did not end at its bot's rating and interval.
        pages = [page[2] for path, page in old["http"].items() if path.startswith("/api/profile")]
        for answer in [*pages, old["json"]["questions"][28]["<"]]:
            *earlier, last = answer["trend"]
            answer["trend"] = [
                *({"games": point["games"]} for point in earlier),
                {key: answer["standing"][key] for key in last},
            ]
        # The three lines under an OXO board name the players, where they gave the seats' numbers.
        for step in old["typed"]:
            step["<"] = [
                re.sub(r"^Seat ([01])(?=: | to move)", lambda m: ("ann", "greedy")[int(m[1])], line)
                for line in step["<"]
            ]
    assert_none([*missing_lines(old.pop("typed"), new["typed"]), *differences(old, new)])


def test_a_launched_bot_hears_what_it_heard(release):
    new = without_new_types(wire.stdio_transcripts(), release)
    assert_none(differences(recording(release, "stdio"), new))
