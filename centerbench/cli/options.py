"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

METHODS_HELP = "Commas separate methods, + chains stages and : sets a parameter, as in frangi+otsu+lee,unet."

Methods = Annotated[str, Option(metavar="A,B", help=METHODS_HELP)]
Dataset = Annotated[
    str | None, Option(metavar="NAME|FOLDER", help="A data set or a data folder.  [default: coronary]")
]
Data = Annotated[Path | None, Option(metavar="DIR", help="The folder that holds the data set's files.")]
Cases = Annotated[int | None, Option(metavar="N", help="Use only the first N cases.")]
Weights = Annotated[
    Path | None, Option(metavar="DIR", help="A folder that train wrote.  [default: the bundled weights]")
]
Tuned = Annotated[Path | None, Option(metavar="DIR", help="A folder that tune wrote.")]
Plugins = Annotated[list[Path] | None, Option(metavar="DIR", help="A folder of plugins; may be repeated.")]
Device = Annotated[str, Option(metavar="NAME", help="cpu, cuda, cuda:N or mps.")]
Seed = Annotated[int, Option(metavar="N", help="Seeds every method.")]
Timeout = Annotated[float, Option(metavar="SECONDS", help="The time that one method may take on one case.")]
Memory = Annotated[
    float | None, Option(metavar="GB", help="The memory of one worker.  [default: 80% of all, shared out]")
]
Jobs = Annotated[int, Option(metavar="N", help="Cases to run at once; 0 runs in this process, to debug.")]
Threads = Annotated[int | None, Option(metavar="N", help="Threads of one worker.  [default: cores / jobs]")]
Spacing = Annotated[str | None, Option(metavar="X,Y,Z", help="The voxel size, where files lack it.")]
Unit = Annotated[str | None, Option(metavar="mm|um", help="The unit, where files lack it.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
