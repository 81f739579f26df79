"""The masks of the peer benchmarks, and the table of ratios at the end of a run.

A group holds one benchmark of ours, with `ours` in its name, and its peers.
"""

from collections import defaultdict

import pytest

from centerbench.datasets.coronary import Coronary
from centerbench.datasets.kesm import Kesm


@pytest.fixture(scope="session")
def tree_mask():
    """Two coronary trees in 512×512×256 voxels."""
    return Coronary(shape=(512, 512, 256)).cases("validation")[0].mask


@pytest.fixture(scope="session")
def network_mask():
    """A looped network that fills about 4% of 200³ voxels."""
    return Kesm().case(seed=100, side=200).mask


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter, config):
    groups = defaultdict(list)
    for benchmark in config._benchmarksession.benchmarks:
        if benchmark.stats.data:
            groups[benchmark.group].append(benchmark)
    if groups:
        terminalreporter.section("the table of peers in docs/speed.md")
        terminalreporter.line("| Task | Benchmark | Seconds | Against ours | Details |")
        terminalreporter.line("|---|---|--:|--:|---|")
    for group, benchmarks in sorted(groups.items()):
        first, *others = sorted(benchmarks, key=lambda benchmark: "ours" not in benchmark.name)
        terminalreporter.line(_line(group, first, ""))
        for other in others:
            ratio = f"{other.stats.min / first.stats.min:.1f}×" if "ours" in first.name else ""
            terminalreporter.line(_line("", other, ratio))


def _line(task, benchmark, ratio):
    name = f"`{benchmark.name.removeprefix('test_')}`"
    details = ", ".join(f"{key} {value:,.0f}" for key, value in benchmark.extra_info.items())
    return f"| {task} | {name} | {benchmark.stats.min:.3g} | {ratio} | {details} |"
