import pytest


@pytest.fixture(scope="session", autouse=True)
def needs_cuda():
    import torch

    if not torch.cuda.is_available():
        pytest.skip("no CUDA GPU is present")
