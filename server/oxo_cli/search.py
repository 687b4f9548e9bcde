"""The flags and the progress messages of the commands that run the search of `best`."""

import sys
from dataclasses import dataclass
from pathlib import Path

from cyclopts import Group, Parameter

from oxo_bots.best.options import MAX_THREADS, Settings
from oxo_bots.options import DEFAULT_MB, MAX_MB, MIN_MB
from oxo_cli.values import within


@Parameter(name="*", group=Group("The search", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class SearchFlags:
    """The options of `best`, as flags."""

    threads: int = 1
    """How many cores to use."""
    memory: int = DEFAULT_MB
    """The maximum size of the search tree, in MB."""
    networks: Path | None = None
    """A folder that `oxo train` wrote, instead of the networks in the package."""

    def settings(self) -> Settings:
        return Settings(
            threads=within("threads", self.threads, 1, MAX_THREADS),
            megabytes=within("memory", self.memory, MIN_MB, MAX_MB),
            networks=str(self.networks or ""),
        )


NO_SEARCH_FLAGS = SearchFlags()


def notify(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
