"""Every metric on two graphs. Targets: 10⁶ nodes in 60 s and 2 GB, at a cost close to linear in size.

Each benchmark's `extra_info` holds its nodes and the peak of the memory that scoring allocates.
"""

import tracemalloc

import pytest

from benchmarks.speed.inputs import blob, far, fragments, lattice, near
from centerbench import Comparison
from centerbench.registry.plugins import Registry

FAMILIES = [family() for family in Registry().load_all("metrics").values()]


def score(prediction, reference):
    comparison = Comparison(prediction, reference)
    return {k: v for family in FAMILIES if family.applies(comparison) for k, v in family(comparison).items()}


@pytest.mark.parametrize(
    ("nodes", "predict"),
    [(300, near), (10**4, near), (10**5, near), *((10**6, kind) for kind in (near, far, fragments, blob))],
)
def test_scoring(benchmark, nodes, predict):
    score(near(lattice(300)), lattice(300))
    reference = lattice(nodes)
    prediction = predict(reference)
    benchmark.group = "All metrics"
    tracemalloc.start()
    score(prediction, reference)
    benchmark.extra_info.update(nodes=len(reference.points), peak_mb=tracemalloc.get_traced_memory()[1] >> 20)
    tracemalloc.stop()
    scores = benchmark.pedantic(score, (prediction, reference), rounds=3 if nodes < 10**5 else 1)
    assert len(reference.points) >= nodes and benchmark.extra_info["peak_mb"] < 2000
    assert (scores["length_f1"] > 0.9) == (predict in (near, fragments))
