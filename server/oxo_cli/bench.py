"""`oxo bench`."""

from oxo_bots.best.engine import Engine
from oxo_bots.best.signature import run_trials
from oxo_cli.output import table
from oxo_cli.search import NO_SEARCH_FLAGS, SearchFlags, notify


def bench(*, search: SearchFlags = NO_SEARCH_FLAGS) -> None:
    """Run fixed searches with `best`. The last line, their signature, changes if its play does."""
    settings = search.settings()
    engine = Engine(notify)
    engine.rehearse()
    trials = list(run_trials(engine, settings))
    rows = [
        (trial.game, f"{trial.nodes:,}", f"{trial.nodes / trial.seconds:,.0f}") for trial in trials
    ]
    print(*table([("game", "nodes", "a second"), *rows], "<>"), sep="\n")
    print(f"signature {trials[-1].signature:08x}")
