"""Four instant bots' games on a ladder, beside a slow, hung or fickle client and without it.

The two ladders run at once, on two servers, so that the machine's load is the same for both.
"""

import argparse
import asyncio
import json
import tempfile
from contextlib import suppress
from pathlib import Path
from random import Random

from benchmarks._running import Targets
from benchmarks._server import serving, tokens_for

BOTS = 4
# A short clock lets a short run hold several of a hung client's games.
CONFIG = '[ladder]\ntc = "1"\nanchors = {anchors}\n'
WAITING = 0.15  # This part of their games may go in waiting for a choice of opponents.
LADDER = {"type": "ladder", "game": "oxomium"}
# Each habit is a client's replies to one type of message. With None, it reconnects.
Habit = dict[str, list[dict] | None]
HABITS: dict[str, Habit] = {
    "leaves and joins at each isready": {"isready": [{"type": "leave"}, LADDER]},
    "reconnects at each isready": {"isready": None},
    "never answers isready": {"isready": []},
    "hangs in every game": {"go": []},
    "resigns at once": {"newgame": [{"type": "resign"}], "go": []},
}


class Player:
    """An instant bot, but for its habit. It counts its games against all but `other`."""

    def __init__(self, name: str, token: str, habit: Habit) -> None:
        self.games = 0
        self._identity = {"type": "id", "name": name, "token": token}
        self._habit, self._random = habit, Random(name)

    async def play(self, port: int) -> None:
        while True:
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            try:
                replies = [self._identity, LADDER]
                while replies is not None:
                    writer.write(b"".join(json.dumps(r).encode() + b"\n" for r in replies))
                    line = await reader.readline()
                    replies = self._replies_to(json.loads(line)) if line else None
            finally:
                writer.close()

    def _replies_to(self, message: dict) -> list[dict] | None:
        match message["type"]:
            case kind if kind in self._habit:
                return self._habit[kind]
            case "isready":
                return [{"type": "readyok"}]
            case "go":
                move = self._random.choice(message["legal"])
                return [{"type": "bestmove", "id": message["id"], "move": move}]
            case "newgame":
                self.games += "other" not in message["players"]
        return []


async def games_a_second(bots: list[Player], others: list[Player], port: int, s: float) -> float:
    with suppress(TimeoutError):
        async with asyncio.timeout(None) as run, asyncio.TaskGroup() as group:
            for bot in bots:
                group.create_task(bot.play(port))
            # By then the anchors and the query process have started.
            await asyncio.sleep(2)
            for other in others:
                group.create_task(other.play(port))
            before = sum(bot.games for bot in bots)
            run.reschedule(asyncio.get_running_loop().time() + s)
    return (sum(bot.games for bot in bots) - before) / s / len(bots)


async def measure(anchors: list[str], habit: Habit | None, seconds: float) -> float:
    with tempfile.TemporaryDirectory() as name:
        tokens = tokens_for(Path(name), [*(f"bot{n}" for n in range(BOTS)), "other"])
        others = [Player("other", tokens["other"], habit)] if habit else []
        bots = [Player(name, token, {}) for name, token in tokens.items() if name != "other"]
        with serving(Path(name), CONFIG.format(anchors=json.dumps(anchors))) as (_, port):
            return await games_a_second(bots, others, port, seconds)


async def compare(anchors: list[str], habit: Habit, seconds: float) -> tuple[float, float]:
    return await asyncio.gather(measure(anchors, None, seconds), measure(anchors, habit, seconds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=22, help="for each figure")
    seconds, target = parser.parse_args().seconds, BOTS / (BOTS + 1) - WAITING
    with Targets() as targets:
        for anchors in ([], ["greedy", "random"]):
            print("With anchors:" if anchors else "Without anchors:")
            for title, habit in HABITS.items():
                alone, beside = asyncio.run(compare(anchors, habit, seconds))
                about = f"{beside:.1f} games a second each, against {alone:.1f}"
                targets.at_least(f"  beside one that {title}", beside / alone, target, about)


if __name__ == "__main__":
    main()
