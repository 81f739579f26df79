"""The sections of the table, in the order in which they are timed and shown."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from . import commands, datasets, formats, methods, metrics, reports
from .timing import Row


@dataclass(frozen=True)
class Section:
    title: str
    rows: Callable[[], Iterable[Row]]
    remark: str


SECTIONS = {
    "methods": Section("Methods, in Python", methods.methods, "`load_method(NAME)(volume)`."),
    "metrics": Section(
        "Metrics, in Python",
        metrics.metrics,
        "`lee`'s centerline against the reference. A family alone also pays for work that `all` shares.",
    ),
    "readers": Section("Readers, in Python", formats.readers, "The files are in the page cache."),
    "writers": Section("Writers, in Python", formats.writers, "Graph peers write what they read of ours."),
    "datasets": Section("Data sets, in Python", datasets.datasets, "Image, mask and reference together."),
    "reports": Section("Reports, in Python", reports.reports, "Four methods, on ten times the cases at 10×."),
    "training": Section(
        "Training, in Python",
        methods.training,
        "The `small` preset on `coronary`. Times include making the cases; the rate is the median step's.",
    ),
    "start": Section("Start-up", commands.starting, "The first three rows fail if they import torch."),
    "first": Section("First runs", commands.first_runs, "With an empty cache of compiled kernels."),
    "commands": Section("Commands", commands.commands, "On coronary phantoms of 64³ voxels."),
    "extract": Section("Methods, by `extract`", methods.extracting, "From `.nii.gz` to `.obj` or `.nii.gz`."),
    "formats": Section(
        "Formats, by `extract` and `score`",
        formats.converting,
        "Volumes go through `otsu`, and graphs come from `lee`. `score` applies every metric.",
    ),
    "export": Section("Data sets, by `export`", datasets.exporting, "Images, masks and references."),
}
