"""Which of the user's lines is running, in any thread, a hundred times a second."""

from __future__ import annotations

import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from gpudoctor.speed.meter.sightings import Stack, stack_of

_EVERY = 0.01


@contextmanager
def sampled(own: Counter[Stack], others: Counter[Stack]) -> Iterator[None]:
    """Count the stacks of this thread in `own`, and those of the threads that load its data in `others`."""
    main, stopped = threading.get_ident(), threading.Event()
    older = {thread.ident for thread in threading.enumerate() if "Dummy" not in thread.name} - {main}

    def sample() -> None:
        while not stopped.wait(_EVERY):
            for thread, frame in sys._current_frames().items():
                if thread not in older and (stack := stack_of(frame)):
                    (own if thread == main else others)[stack] += 1

    sampler = threading.Thread(target=sample, name="gpudoctor-speed", daemon=True)
    sampler.start()
    try:
        yield
    finally:
        stopped.set()
        sampler.join()
