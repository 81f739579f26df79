"""What a learned method is given to train on, and what it reports back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from centerbench.core.dataset import Case, DatasetInfo


@dataclass(frozen=True)
class TrainingJob:
    dataset: DatasetInfo
    train: Sequence[Case]
    validation: Sequence[Case]
    out: Path
    """The folder that all methods of one `train` command share."""
    minutes: float
    seed: int = 0
    device: str = "cpu"
    command: str = ""
    """The command line that repeats this job, kept with the weights."""
    progress: Callable[[float, str], None] = lambda done, message: None
    """Called with the share of the budget used, and a line for the user."""


@dataclass(frozen=True)
class TrainingRecord:
    dataset: str
    dataset_version: str
    sources: tuple[str, ...]
    """`Case.source` of every training and validation case, so that none is scored as a test case."""
    minutes: float
    steps: int
    command: str
    digest: str
    """Changes whenever the weights do."""
