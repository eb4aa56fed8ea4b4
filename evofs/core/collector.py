"""Garbage collection in the processes that are evofs's own."""

import atexit
import gc


def spare_the_collector() -> None:
    """Searching the libraries' objects for cycles, as they load and at exit, is a fifth of start-up."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
