"""Threads for kernels that free the GIL. Work is cut up the same way whatever their number."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  The kernels call SciPy's BLAS, which `one_thread` must find loaded.
from joblib import cpu_count

from evofs.core.threads import one_thread

Result = TypeVar("Result")
_CELLS_PER_BLOCK = 2**18


@dataclass(frozen=True)
class Workers:
    pool: ThreadPoolExecutor | None = None

    def map(self, function: Callable[[Any], Result], items: Iterable[Any]) -> list[Result]:
        return list(self.pool.map(function, items) if self.pool else map(function, items))

    def start(self, function: Callable[[Any], Result], item: Any) -> Callable[[], Result]:
        """Begin one call, and return a function that waits for its result."""
        if self.pool:
            return self.pool.submit(function, item).result
        result = function(item)
        return lambda: result


SERIAL = Workers()


@contextmanager
def start_workers(n_jobs: int | None) -> Iterator[Workers]:
    """Yield `n_jobs` threads. BLAS is held to one."""
    # joblib's own reading of n_jobs gives 1 inside a daemon process, where threads work as well as anywhere.
    count = max(n_jobs + cpu_count() + 1 if n_jobs < 0 else n_jobs, 1) if n_jobs else 1
    with one_thread("blas"), ThreadPoolExecutor(count) as pool:
        yield Workers(pool) if count > 1 else SERIAL


def blocks(count: int, cells_each: int) -> list[slice]:
    """Cut `count` items into runs that fit the processor's cache."""
    size = max(_CELLS_PER_BLOCK // max(cells_each, 1), 16)
    return [slice(start, start + size) for start in range(0, count, size)]
