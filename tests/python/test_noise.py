"""Random numbers have PyTorch's distributions, and a sequence of their own."""

import pytest
import torch
from support import Lambda

import lutra

ZEROS = torch.zeros(300, 301)


def executor_of(function, threads=1):
    return lutra.export(Lambda(function), ZEROS).executor(threads=threads)


@pytest.mark.parametrize(
    "draw",
    [
        torch.rand_like,
        torch.randn_like,
        lambda x: x.clone().uniform_(-3, 5),
        lambda x: torch.normal(x + 2, 0.5),
        lambda x: x.clone().bernoulli_(0.3),
        lambda x: x + torch.randint(-2, 7, x.shape),
    ],
    ids=["rand", "randn", "uniform", "normal", "bernoulli", "randint"],
)
def test_distributions(draw):
    # Kolmogorov and Smirnov's distance, which chance takes this far less than once in 10^10.
    ours, theirs = (x.flatten().sort().values for x in (executor_of(draw)(ZEROS), draw(ZEROS)))
    ranks = [torch.searchsorted(x, theirs, right=True) for x in (ours, theirs)]
    assert (ranks[0] - ranks[1]).abs().max() / ZEROS.numel() < 0.017


def test_nodes_and_runs_are_independent():
    program = lutra.export(Lambda(lambda x: (torch.randn_like(x), torch.randn_like(x))), ZEROS)
    draws = torch.stack([*program(ZEROS), *program(ZEROS)]).flatten(1)
    assert (torch.corrcoef(draws) - torch.eye(4)).abs().max() < 0.02


def test_the_sequence_repeats_after_a_reset_and_on_more_threads():
    executor = executor_of(torch.rand_like)
    first = executor(ZEROS)
    executor.reset_state()
    assert torch.equal(executor(ZEROS), first)
    assert torch.equal(executor_of(torch.rand_like, threads=2)(ZEROS), first)
