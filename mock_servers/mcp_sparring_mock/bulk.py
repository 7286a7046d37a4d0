"""Making very many objects that all stay alive."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_MANY = 10_000


@contextmanager
def collector_paused() -> Iterator[None]:
    """Otherwise the collector walks the growing heap again and again, and finds nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    before = gc.get_count()[0]
    try:
        yield
    finally:
        if gc.get_count()[0] - before > _MANY and not gc.get_freeze_count():
            # Together these move the new objects to the oldest generation, without a walk.
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()


@contextmanager
def loading() -> Iterator[None]:
    """For imports and tables that last as long as the process: the collector never walks them."""
    with collector_paused():
        yield
        gc.freeze()
