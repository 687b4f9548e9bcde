"""A ladder under load is killed again and again. Is every announced result stored?"""

import argparse
import asyncio
import tempfile
from pathlib import Path
from random import Random

from benchmarks._ladder_bots import CONFIG, LadderBots
from benchmarks._running import Targets
from benchmarks._server import serving, stored_results, tokens_for

BOTS = 40


async def run(directory: Path, bots: LadderBots, kills: int) -> None:
    random = Random(0)
    for _ in range(kills):
        with serving(directory, CONFIG) as (server, port):
            playing, before = asyncio.create_task(bots.play(port)), len(bots.announced)
            async with asyncio.timeout(60):
                while len(bots.announced) == before:
                    await asyncio.sleep(0.01)
            await asyncio.sleep(random.uniform(0, 0.3))
            server.kill()
            await asyncio.sleep(0.05)  # For results that were on their way.
            playing.cancel()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    kills = parser.parse_args().kills
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        bots = LadderBots(tokens_for(directory, [f"bot{number}" for number in range(BOTS)]))
        asyncio.run(run(directory, bots, kills))
        with serving(directory):
            stored = stored_results(directory)
    cut = sum(reason == "aborted" for _, reason in stored.values())
    print(f"{kills} kills, {len(bots.announced):,} results announced, {cut:,} games cut")
    with Targets() as targets:
        targets.at_most("announced and not stored", bots.missing_from(stored), 0)
        targets.at_most("begun and not stored", len(bots.begun - set(stored)), 0)


if __name__ == "__main__":
    main()
