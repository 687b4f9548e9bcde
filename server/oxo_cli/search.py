"""What the commands that run the search of `best` have in common."""

import sys
from dataclasses import dataclass
from pathlib import Path

from cyclopts import Group, Parameter

from oxo_bots.best.settings import MOST_THREADS, Settings
from oxo_bots.options import DEFAULT_MB, LEAST_MB, MOST_MB
from oxo_cli.values import within


@Parameter(name="*", group=Group("The search", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class SearchFlags:
    threads: int = 1
    """How many cores to use."""
    memory: int = DEFAULT_MB
    """The most MB for the tree."""
    networks: Path | None = None
    """A folder that `oxo train` wrote, instead of the networks in the package."""

    def settings(self) -> Settings:
        return Settings(
            threads=within("threads", self.threads, 1, MOST_THREADS),
            megabytes=within("memory", self.memory, LEAST_MB, MOST_MB),
            networks=str(self.networks or ""),
        )


NO_SEARCH_FLAGS = SearchFlags()


def notify(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
