"""`oxo bench`: the speed and the signature of the search of `best`."""

from oxo_bots.best.bench import run_bench
from oxo_bots.best.engine import Engine
from oxo_bots.house import games_of
from oxo_cli.output import table
from oxo_cli.search import NO_SEARCH_FLAGS, SearchFlags, notify
from oxo_engine import GAMES


def bench(*, search: SearchFlags = NO_SEARCH_FLAGS) -> None:
    """Run fixed searches with `best`. The last line, their signature, changes if its play does."""
    settings = search.settings()
    if skipped := [name for name in GAMES if name not in games_of("best")]:
        notify(f"skipping what best does not play: {', '.join(skipped)}")
    engine = Engine(notify)
    engine.warm_up()
    results = list(run_bench(engine, settings))
    rows = [
        (result.game, f"{result.nodes:,}", f"{result.nodes / result.seconds:,.0f}")
        for result in results
    ]
    print(*table([("game", "nodes", "a second"), *rows], "<>"), sep="\n")
    print(f"signature {results[-1].signature:08x}")
