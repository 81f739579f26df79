"""The base of methods that are one network, trained by the shared loop."""

import inspect
from abc import abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, TypeVar, cast

import numpy as np

from centerbench.core.centerline import Centerline
from centerbench.core.errors import InputError
from centerbench.core.method import Context, Method
from centerbench.core.training import TrainingJob, TrainingRecord
from centerbench.core.volume import Mask, Volume
from centerbench.learning.weights import read_header, read_tensors
from centerbench.learning.working import axis_order, resize

if TYPE_CHECKING:
    from centerbench.learning.network import Network

Out = TypeVar("Out", bound=Centerline | Mask)


class Learned(Method[Volume, Out]):
    """Weights are `NAME.safetensors` in the `--weights` folder, or else beside the subclass's file."""

    learned = True
    name: ClassVar[str]

    @abstractmethod
    def network(self) -> "Network[Out]":
        """An untrained network. Import torch here, not at the top of the plugin."""

    def __call__(self, image: Volume, /) -> Out:
        return self.setup(Context())(image)

    def setup(self, context: Context) -> Callable[[Volume], Out]:
        path = self._weights(context)
        working, tensors = read_header(path).working, read_tensors(path)

        import torch

        network = self.network().eval()
        try:
            network.load_state_dict({name: torch.from_numpy(array) for name, array in tensors.items()})
        except RuntimeError as error:
            raise InputError(f"{path} does not fit {self}: use the parameters it was trained with") from error
        network.to(context.device)

        @torch.inference_mode()
        def apply(image: Volume) -> Out:
            answer = network.predict(working.prepare(image), context.seed)
            if isinstance(answer, Mask):
                array = answer.array.transpose(np.argsort(axis_order(image.grid)))
                return cast(Out, Mask.on(image.grid, resize(array, image.array.shape) > 0.5))
            return answer

        return apply

    def train(self, job: TrainingJob) -> TrainingRecord:
        from centerbench.learning.training import train

        return train(self.name, self.network, job)

    def trained_on(self, context: Context) -> TrainingRecord:
        return read_header(self._weights(context)).record

    def _weights(self, context: Context) -> Path:
        path = (context.weights or Path(inspect.getfile(type(self))).parent) / f"{self.name}.safetensors"
        if not path.is_file():
            where = f"there is no {path}" if context.weights else f"{self.name} has no bundled weights"
            raise InputError(
                f"{where}: run `train --methods {self.name} --out DIR`, and pass `--weights DIR`"
            )
        if (owner := read_header(path).method) != self.name:
            raise InputError(f"{path} holds weights for {owner}: rename it to {owner}.safetensors")
        return path
