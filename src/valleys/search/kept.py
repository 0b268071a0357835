"""A search that outlives its job, so that a fitted result answers many small queries quickly."""

from copy import copy
from typing import Any

from valleys.runtime.job import Job
from valleys.search.choice import choose_search
from valleys.search.distributed.search import DaskSearch
from valleys.search.interface import Search
from valleys.space.space import Space


class KeptSearch:
    """Builds the search of a space on first use. A pickle holds only the space."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self._search: Search | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return KeptSearch, (self.space,)

    def on(self, job: Job) -> Search:
        """Return the search, running on the threads of this job."""
        if self._search is None or (isinstance(self._search, DaskSearch) and self._search.is_lost):
            self._search = choose_search(self.space, job)
        search = copy(self._search)
        # A user's own metric may not be safe in threads.
        search.job = Job(1, job.progress) if self.space.metric.function else job
        return search
