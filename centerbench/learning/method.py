"""The base of methods that are one network, trained by the shared loop."""

import inspect
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import Field, fields, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, TypeVar, cast
from urllib.parse import quote

from centerbench.core import (
    Centerline,
    Context,
    InputError,
    Mask,
    Method,
    Preset,
    TrainingJob,
    TrainingRecord,
    Volume,
)
from centerbench.learning.preprocessing import Preprocessing
from centerbench.learning.weights import read_header, read_tensors

if TYPE_CHECKING:
    from centerbench.learning.network import Network

Out = TypeVar("Out", bound=Centerline | Mask)


class LearnedMethod(Method[Volume, Out]):
    """The base of a plugin that is one network: define `network`, and the shared loop does the rest.

    Subclass `LearnedMethod[Centerline]` or `LearnedMethod[Mask]` as a frozen dataclass. It normalises and
    resamples images, cuts patches, validates, resumes, and writes and reads the weights.

    Weights are `NAME.safetensors` in the `--weights` folder, or else beside the plugin's file. Those of
    other parameters than the defaults are `NAME-FIELD=VALUE.safetensors`.

    Attributes
    ----------
    design
        The fields that change what is trained. `None` means all of them.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> from torch import nn
    >>> from centerbench import Mask
    >>> from centerbench.learning import LearnedMethod, MaskNetwork
    >>> @dataclass(frozen=True)
    ... class OneFilter(LearnedMethod[Mask]):
    ...     size: int = 5
    ...
    ...     def network(self, preset):
    ...         return MaskNetwork(nn.Conv3d(1, 1, self.size, padding="same"), nn.BCEWithLogitsLoss())
    >>> OneFilter(size=7).weights_name()
    '...-size=7'
    """

    learned = True
    design: ClassVar[tuple[str, ...] | None] = None

    @property
    def name(self) -> str:
        """The plugin's name: by default that of the module that defines the class."""
        return type(self).__module__.rpartition(".")[2]

    @abstractmethod
    def network(self, preset: Preset) -> "Network[Out]":
        """A new, untrained network. Import torch in here, and `list` need not wait for it."""

    def weights_name(self) -> str:
        return "-".join([self.name, *(quote(setting, safe="=") for setting in self._design_settings())])

    def bundled(self, context: Context) -> str:
        """The stem of the file beside the subclass's that serves where no weights are given."""
        return self.weights_name()

    def __call__(self, image: Volume, /) -> Out:
        return self.setup(Context())(image)

    def load(self, context: Context) -> tuple["Network[Out]", Preprocessing]:
        """The trained network, ready to predict on the context's device, and its preprocessing."""
        path = self._weights(context)
        header, tensors = read_header(path), read_tensors(path)
        network = self.network(header.record.preset).eval()
        try:
            network.load_arrays(tensors)
        except RuntimeError as error:
            raise InputError(
                f"{path} does not fit the network of {self}: delete it and train anew"
            ) from error
        return network.to(context.device), header.preprocessing

    def setup(self, context: Context) -> Callable[[Volume], Out]:
        network, preprocessing = self.load(context)

        import torch

        @torch.inference_mode()
        def apply(image: Volume) -> Out:
            answer = network.predict(preprocessing.prepare(image), context.seed)
            if isinstance(answer, Mask):
                return cast(Out, preprocessing.restore(answer, image.grid))
            return answer

        return apply

    def train(self, job: TrainingJob) -> TrainingRecord:
        from centerbench.learning.training import train

        return train(self.weights_name(), self.network, job)

    def trained_on(self, context: Context) -> TrainingRecord:
        return read_header(self._weights(context)).record

    def _design_settings(self) -> list[str]:
        """`FIELD=VALUE` for each field of the design that is not at its default."""
        declared: tuple[Field[object], ...] = fields(self) if is_dataclass(self) else ()
        defaults = {field.name: field.default for field in declared}
        values = {name: getattr(self, name) for name in (defaults if self.design is None else self.design)}
        return [f"{name}={value}" for name, value in values.items() if value != defaults[name]]

    def _weights(self, context: Context) -> Path:
        name, typed = self.weights_name(), ":".join([self.name, *self._design_settings()])
        remedy = f"run `train --methods {typed} --out DIR`, and pass `--weights DIR`"
        if context.weights:
            path = context.weights / f"{name}.safetensors"
        else:
            path = Path(inspect.getfile(type(self))).with_name(f"{self.bundled(context)}.safetensors")
        if not path.is_file():
            where = f"there is no {path}" if context.weights else f"{typed} has no bundled weights"
            raise InputError(f"{where}: {remedy}")
        if (owner := read_header(path).method) != name:
            raise InputError(f"{path} holds weights for {owner}, not for {typed}: {remedy}")
        return path
