"""What a learned method is given to train on, and what it reports back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from centerbench.core.dataset import Case, DatasetInfo

Preset = Literal["small", "paper"]
"""`small` learns in minutes on a CPU. `paper` has the published sizes and schedule."""


@dataclass(frozen=True)
class TrainingJob:
    dataset: DatasetInfo
    train: Sequence[Case]
    validation: Sequence[Case]
    out: Path
    """The folder that all methods of one `train` command share."""
    minutes: float
    """The budget under `small`. Under `paper` it caps the epochs, and may be infinite."""
    seed: int = 0
    device: str = "cpu"
    command: str = ""
    """The command line that repeats this job, kept with the weights."""
    progress: Callable[[float, str], None] = lambda done, message: None
    """Called with the share of the budget used, and a line for the user."""
    preset: Preset = "small"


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
    preset: Preset = "small"
    epochs: float = 0.0
    planned_epochs: int = 0
    """Above `epochs` if the minutes cut training short. Both are 0 where the budget is minutes alone."""

    @property
    def schedule(self) -> str:
        """How far a budget of epochs was spent, in words; empty for a budget of minutes."""
        if not self.planned_epochs:
            return ""
        cut = f"cut by --minutes to {self.epochs:.4g} of " if self.epochs < self.planned_epochs else ""
        return f"{self.preset} preset, {cut}{self.planned_epochs} epochs"
