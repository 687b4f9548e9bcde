"""A searcher on another thread."""

from concurrent.futures import Executor, Future

from oxo_bots.best.searcher import GuidedSearcher


class Helper:
    """It runs only as many slices as it is granted, so it stops by itself if it is forgotten."""

    def __init__(self, searcher: GuidedSearcher, threads: Executor) -> None:
        self._searcher = searcher
        self._threads = threads
        self._job: Future[None] | None = None
        # Each is written by one thread alone, so there is no lock.
        self._size = self._granted = self._counted = 0
        self._slices = self._descents = 0

    def grant(self, slices: int, size: int) -> None:
        """Run at least one slice of this size, and at most so many. Returns at once."""
        if self._job and self._job.done():
            self.halt()
        self._size, self._granted = size, self._slices + slices
        self._job = self._job or self._threads.submit(self._work)

    def halt(self) -> None:
        """Wait for the slice in hand, after which the tree may be read."""
        job, self._job, self._granted = self._job, None, 0
        if job:
            job.result()

    def new_descents(self) -> int:
        before, self._counted = self._counted, self._descents
        return self._counted - before

    def _work(self) -> None:
        while True:
            self._descents += self._searcher.run(self._size)
            self._slices += 1
            if self._slices >= self._granted:
                return
