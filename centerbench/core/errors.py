"""The one error that users can mend themselves."""

from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """Bad input. The message names the file or option, the cause and the remedy; commands exit with 2."""


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra provides it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{module} is not installed: run `pip install '.[{extra}]'` in the centerbench checkout"
        ) from error
