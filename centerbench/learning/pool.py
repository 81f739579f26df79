"""The training examples that are in memory, however many cases there are."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from itertools import cycle

import numpy as np

from centerbench.core import Case
from centerbench.learning.examples import TrainingExample

MOST_BYTES = 2e9
"""For the images and targets. Regions add a fifth."""


class Pool:
    """Holds all cases if they fit. Otherwise they take turns, as fast as a third of the time allows."""

    def __init__(
        self, cases: Sequence[Case], load: Callable[[Case], TrainingExample], rng: np.random.Generator
    ) -> None:
        self._load, self._rng = load, rng
        self._turns = cycle([cases[index] for index in rng.permutation(len(cases))])
        self._held: deque[TrainingExample] = deque()
        size, self._due = 0, 0.0
        while len(self._held) < len(cases) and size < MOST_BYTES:
            self._held.append(load(next(self._turns)))
            size += self._held[-1].image.nbytes + self._held[-1].target.nbytes
        self._complete = len(self._held) == len(cases)

    def draw(self, count: int) -> list[TrainingExample]:
        if not self._complete and (start := time.monotonic()) >= self._due:
            self._held.popleft()
            self._held.append(self._load(next(self._turns)))
            self._due = start + 3 * (time.monotonic() - start)
        return [self._held[index] for index in self._rng.integers(len(self._held), size=count)]
