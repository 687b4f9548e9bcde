"""A ladder under load is killed again and again. Is every announced result stored?"""

import argparse
import asyncio
import tempfile
from pathlib import Path
from random import Random

from benchmarks._climbers import CONFIG, Crowd
from benchmarks._running import Targets
from benchmarks._server import serving, stored_results, tokens_for

BOTS = 40


async def run(directory: Path, crowd: Crowd, kills: int) -> None:
    random = Random(0)
    for _ in range(kills):
        with serving(directory, CONFIG) as (server, port):
            climbing, before = asyncio.create_task(crowd.climb(port)), len(crowd.announced)
            async with asyncio.timeout(60):
                while len(crowd.announced) == before:
                    await asyncio.sleep(0.01)
            await asyncio.sleep(random.uniform(0, 0.3))
            server.kill()
            await asyncio.sleep(0.05)  # For results that were on their way.
            climbing.cancel()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    kills = parser.parse_args().kills
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        crowd = Crowd(tokens_for(directory, [f"bot{number}" for number in range(BOTS)]))
        asyncio.run(run(directory, crowd, kills))
        with serving(directory):
            stored = stored_results(directory)
    cut = sum(reason == "aborted" for _, reason in stored.values())
    print(f"{kills} kills, {len(crowd.announced):,} results announced, {cut:,} games cut")
    with Targets() as targets:
        targets.at_most("announced and not stored", crowd.missing_from(stored), 0)
        targets.at_most("begun and not stored", len(crowd.begun - set(stored)), 0)


if __name__ == "__main__":
    main()
