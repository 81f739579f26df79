"""Progress and warnings from the work on a case, which may be done on another machine."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from centerbench.runner.progress import progress_bars

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Notice:
    """What the work on a case has to tell the user, wherever it is done."""

    text: str
    share: float = 0.0
    """How much of the case was finished since the last notice."""
    topic: tuple[str, str] | None = None
    """Makes it a warning, which is given once for each method and topic: the table counts the rest."""


Show = Callable[[Notice], None]


@contextmanager
def showing(name: str, cases: int, done: int) -> Iterator[Show]:
    """A progress bar, and the function that takes notices."""
    warned = set()
    with progress_bars() as bars:
        task = bars.add_task(name, total=cases, completed=done, detail="")

        def show(notice: Notice) -> None:
            if notice.topic is None:
                bars.update(task, advance=notice.share, detail=notice.text)
            elif notice.topic not in warned:
                warned.add(notice.topic)
                logger.warning("%s: %s", notice.topic[0], notice.text)

        yield show
        bars.update(task, completed=cases, detail="")
