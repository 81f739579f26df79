"""The interface of every method, learned or classical."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

from centerbench.core.centerline import Centerline
from centerbench.core.errors import InputError
from centerbench.core.training import Preset, TrainingJob, TrainingRecord
from centerbench.core.volume import Volume

In = TypeVar("In", bound=Volume | Centerline)
Out = TypeVar("Out", bound=Volume | Centerline)
TIMEOUT = 600.0
"""The seconds that a method may take on one case, by default."""
Setting = float | str | bool | None
"""A value that `tune` can give a parameter."""


@dataclass(frozen=True)
class Context:
    """What a run tells a method before the timer starts.

    Parameters
    ----------
    device
        `"cpu"`, `"cuda"`, `"cuda:N"` or `"mps"`.
    seed
        The seed of whatever the method draws at random.
    weights
        A folder that `train` wrote. `None` means the bundled weights.
    dataset
        The name of the data set being run or tuned on. It is empty for `extract`.
    """

    device: str = "cpu"
    seed: int = 0
    weights: Path | None = None
    dataset: str = ""


@dataclass(frozen=True)
class Range:
    """The values of a parameter that `tune` searches: whole numbers if both ends are.

    Parameters
    ----------
    low, high
        The least and the greatest value.
    log
        Whether to search on a logarithmic scale.
    """

    low: float
    high: float
    log: bool = False


@dataclass(frozen=True, init=False)
class Choice:
    """The values of a parameter that `tune` tries, as in `Choice("sum", "geometric")`.

    Parameters
    ----------
    options
        The values: numbers, texts, truth values or `None`.
    """

    options: tuple[Setting, ...]

    def __init__(self, *options: Setting) -> None:
        object.__setattr__(self, "options", options)


class Method(ABC, Generic[In, Out]):
    """One stage from a `Volume`, `Mask` or `Centerline` to another.

    Subclass it as a frozen dataclass. The fields are the parameters, the docstring's first line is what
    listings show, and the two type arguments decide what chains with what. Import heavy libraries inside
    the functions that use them, so that listing plugins stays quick.

    Describe the fields in a "Parameters" section of the docstring, which `list` shows.

    Attributes
    ----------
    note
        What a leaderboard must say beside the row, such as that this is a reimplementation.
    learned
        Whether it has weights, and so defines `train` and `trained_on`.
    needs_image
        Whether it also gets the image that the chain started from, as a second argument.
    presets
        The presets that `train` may be asked for.
    search
        The `Range` or `Choice` of each parameter that `tune` searches.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> import numpy as np
    >>> from centerbench import Mask, Method, Volume
    >>> @dataclass(frozen=True)
    ... class Above(Method[Volume, Mask]):
    ...     level: float = 100
    ...     def __call__(self, image):
    ...         return Mask.on(image.grid, image.array > self.level)
    >>> int(Above(level=24)(Volume(np.arange(27).reshape(3, 3, 3))).array.sum())
    2
    """

    note: ClassVar[str] = ""
    learned: ClassVar[bool] = False
    needs_image: ClassVar[bool] = False
    presets: ClassVar[tuple[Preset, ...]] = ("small",)
    search: ClassVar[Mapping[str, Range | Choice]] = {}

    @abstractmethod
    def __call__(self, source: In, /) -> Out:
        """Apply the method, leaving `source` untouched."""

    def setup(self, context: Context) -> Callable[[In], Out]:
        """Do the untimed work, such as loading weights, and return the function to time."""
        return self

    def takes_blocks(self, context: Context) -> bool:
        """Whether the function that `setup` returns also takes a `blocks.BlockVolume`."""
        return False

    def train(self, job: TrainingJob) -> TrainingRecord:
        """Learn from the job's cases, and write weights into `job.out` for `setup` to load."""
        raise InputError(f"{type(self).__name__} has nothing to train: leave it out of --methods")

    def weights_name(self) -> str | None:
        """A name that methods share if and only if one training serves them all, or `None` if unknown."""
        return None

    def trained_on(self, context: Context) -> TrainingRecord | None:
        """How the weights that `setup` would load were made. Raises `InputError` if they are missing."""
        return None
