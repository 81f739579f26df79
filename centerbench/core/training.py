"""What a learned method is given to train on, and what it reports back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from centerbench import __version__
from centerbench.core.dataset import Case, DatasetInfo, find_sources

Preset = Literal["small", "paper", "general"]
"""`small` learns in minutes on a CPU. `paper` has the published sizes and schedule. `general` takes hours,
and makes weights for images of any kind."""


@dataclass(frozen=True)
class TrainingRecord:
    """How a method's weights were made. It is stored with them, and with every result that they give.

    `TrainingJob.record` makes one, and `Method.trained_on` returns that of the weights in use.

    Parameters
    ----------
    dataset
        The name of the data set that the method trained on.
    dataset_version
        That data set's `DatasetInfo.version`.
    sources
        `Case.source` of every training and validation case, so that none is scored as a test case.
    minutes
        The time that the optimiser's steps took.
    steps
        The number of the optimiser's steps.
    command
        The command line that repeats the training.
    digest
        A hash that changes whenever the weights do.
    preset
        The preset whose sizes and schedule were used.
    epochs
        The epochs that were trained, or 0 where the budget is minutes alone.
    planned_epochs
        The epochs in the schedule: more than `epochs` if the minutes cut training short.
    centerbench_version
        The version of centerbench that wrote the weights. It is empty if they do not say.
    """

    dataset: str
    dataset_version: str
    sources: tuple[str, ...] = field(repr=False)
    minutes: float
    steps: int
    command: str
    digest: str
    preset: Preset = "small"
    epochs: float = 0.0
    planned_epochs: int = 0
    centerbench_version: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "sources", tuple(self.sources))  # JSON gives a list

    @property
    def schedule(self) -> str:
        """How far a budget of epochs was spent, in words; empty for a budget of minutes."""
        if not self.planned_epochs:
            return ""
        cut = f"cut by --minutes to {self.epochs:.4g} of " if self.epochs < self.planned_epochs else ""
        return f"{self.preset} preset, {cut}{self.planned_epochs} epochs"


@dataclass(frozen=True)
class TrainingJob:
    """What `train` gives to `Method.train`: the cases, the budget and a folder for the weights.

    A `learning.LearnedMethod` handles the job itself. A method with its own training loop reads these
    fields, writes its weights into `out`, and returns `job.record(...)`.

    Parameters
    ----------
    dataset
        The data set that the cases are from.
    train
        The cases to learn from. Each loads on first use, and `Case.release` frees its memory.
    validation
        The cases on which to choose a checkpoint or a threshold.
    out
        The folder for the weights, which all methods of one `train` command share.
    minutes
        The budget under `small`. Under `paper` it caps the epochs, and may be infinite.
    seed
        The seed for every random choice.
    device
        The PyTorch device to train on.
    command
        The command line that repeats this job, kept with the weights.
    progress
        Call it with the fraction of the budget used, and a line for the user.
    preset
        The sizes and the schedule to train with: one of the method's `presets`.

    Examples
    --------
    >>> from pathlib import Path
    >>> from centerbench import Case, DatasetInfo, TrainingJob
    >>> cases = [Case("a", source="scan a")], [Case("b", source="scan b")]
    >>> job = TrainingJob(DatasetInfo("scans", "1"), *cases, out=Path("weights"), minutes=10)
    >>> job.record(minutes=9.9, steps=4000, digest="5e1f").sources
    ('scan a', 'scan b')
    """

    dataset: DatasetInfo
    train: Sequence[Case] = field(repr=False)
    validation: Sequence[Case] = field(repr=False)
    out: Path
    minutes: float
    seed: int = 0
    device: str = "cpu"
    command: str = ""
    progress: Callable[[float, str], None] = lambda done, message: None
    preset: Preset = "small"

    def has_sources(self, record: TrainingRecord) -> bool:
        """Tell whether weights were trained and validated on this job's images, in this order.

        Parameters
        ----------
        record
            The record of the weights, which an earlier version may have written.
        """
        cases = [*self.train, *self.validation]
        pairs = zip(cases, record.sources, strict=False)
        return len(cases) == len(record.sources) and all(find_sources([case], [one]) for case, one in pairs)

    def record(self, minutes: float = 0.0, steps: int = 0, digest: str = "") -> TrainingRecord:
        """The record of weights that this job gave, after these minutes and steps, with this hash."""
        data = (
            self.dataset.name,
            self.dataset.version,
            tuple(c.source for c in (*self.train, *self.validation)),
        )
        return TrainingRecord(
            *data, minutes, steps, self.command, digest, self.preset, centerbench_version=__version__
        )
