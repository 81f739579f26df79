"""The `centerbench` command."""

import sys
import warnings
from collections.abc import Sequence

from centerbench.cli.commands import app
from centerbench.core.errors import InputError


def main(arguments: Sequence[str] | None = None) -> None:
    """Exit with 0 when the command did its job, and with 2 and one message for bad input."""
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        app(args=arguments, prog_name="centerbench")
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
