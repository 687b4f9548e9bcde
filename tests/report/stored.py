"""Storing events without starting any bot, and reading back what a report holds."""

import base64
import gzip
import json
import random
import re
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from oxo_engine import Limit, get_game
from oxo_server.events.schedule import Schedule
from oxo_server.formats import format_for
from oxo_server.launch.program import Program
from oxo_server.model.event import Entrant, Event, Openings, Rules
from oxo_server.model.tally import Tally
from oxo_server.referee.scoresheet import Scoresheet
from oxo_server.storage.database import Database, Result
from oxo_server.storage.players import EVENT, LADDER, LOBBY

SEED = "the-organisers-seed"
MARKUP = "</script><!--<img src=x onerror=alert(1)>\u2028&amp;"
_PACKED = re.compile(r'"(H4sI[A-Za-z0-9+/=]+)"')


def entrant(name, words=("./bot",), options=(), **fields):
    program = Program("cmd", words, "/home/teacher/class 3b", options)
    return Entrant(name, program, Limit(movetime_ms=100), **fields)


def event_of(entrants, games=2, game="ultimate", format="round-robin", **fields):
    return Event(
        format=format,
        rules=(Rules(game, get_game(game).layout),),
        entrants=tuple(entrant(each) if isinstance(each, str) else each for each in entrants),
        games=games,
        seed=SEED,
        openings=Openings(),
        margin_ms=20,
        timeout_s=30,
        **fields,
    )


def played(job, plies=None, spent_ms=lambda name, ply: 1.0):
    """Return a game of random moves. After `plies` of them, the later entrant resigns."""
    names, versions = zip(*((each.name, each.version) for each in job.entrants), strict=True)
    sheet, choices = Scoresheet(job.config(), names, versions), random.Random(job.game_id)
    while not sheet.position.outcome and (plies is None or len(sheet.moves) < plies):
        move = choices.choice(sheet.position.legal_moves())
        sheet.play(move, spent_ms(names[sheet.position.seat], len(sheet.moves)), None)
    if outcome := sheet.position.outcome:
        return sheet.record(outcome.winner, outcome.reason, None)
    return sheet.record(job.players.index(min(job.players)), "resign", None)


def brief(job):
    return played(job, plies=6)


def forfeited(job):
    """Return the game's record if one of its entrants cannot play, or else None."""
    absent = {seat: each.failure for seat, each in enumerate(job.entrants) if each.failure}
    return job.forfeited(absent) if absent else None


def lost_by(job, name, **fields):
    """Return a short game that `name` loses by a crash, unless `fields` say otherwise."""
    winner = 1 - [each.name for each in job.entrants].index(name)
    ending = {"reason": "disconnect", "cause": "crash", "detail": f"{name} exited with status 1"}
    return replace(brief(job), **{"winner": winner} | ending | fields)


def store(event, play=brief, *, db="oxo.db", ladder=False, stop_after=None):
    """Store the event with the records that `play` makes of its jobs, and return its number."""
    with closing(Database(Path(db), create=True)) as database:
        number = database.add_event(LADDER if ladder else EVENT, event.to_json())
        tally, schedule, records = Tally(len(event.entrants)), Schedule(event, number), []
        format_ = format_for(event, tally)
        for job in (job for stage in format_.stages() for job in schedule.jobs(stage)):
            if len(records) == stop_after:
                break
            records.append(job.labelled(play(replace(job, rated=ladder))))
            tally.add(job, Result.of(records[-1]))
            format_.add(job, Result.of(records[-1]))
        database.add_games(records)
        if stop_after is None and not ladder:
            database.finish_event(number)
    return number


def add_server_run():
    with closing(Database(Path("oxo.db"))) as database:
        return database.add_event(LOBBY, "{}")


def unpacked(text):
    """Return each piece of packed JSON in a file's text."""
    return [json.loads(gzip.decompress(base64.b64decode(each))) for each in _PACKED.findall(text)]


def everything_in(path):
    """Return all the text of a file or a folder, with its packed data and its files' names."""
    path = Path(path)
    files = [each for each in path.rglob("*") if each.is_file()] if path.is_dir() else [path]
    texts = [f"{each.name}\n{each.read_text()}" for each in files]
    return "\n".join(text + json.dumps(unpacked(text), ensure_ascii=False) for text in texts)


def data_of(page):
    return json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', page.read_text())[1])


def rows_of(out):
    return {row["key"]: row for row in data_of(Path(out, "index.html"))["tables"][0]["rows"]}


def listing_of(out):
    (listing,) = unpacked(Path(out, data_of(Path(out, "index.html"))["listing"]).read_text())
    return listing


def text_of(page):
    """Return roughly what a reader without JavaScript sees."""
    body = Path(page).read_text().partition("<main")[2].partition("</main>")[0]
    return " ".join(re.sub(r"<[^>]*>", " ", body).split())
