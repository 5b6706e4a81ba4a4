"""What an executor carries from one run to the next."""

import copy

import pytest
import torch
from torch import nn
from torch.export import Dim

import lutra

FRAMES = torch.rand(4, 1, 3, 6, 8)


class Remembering(nn.Module):
    """Calls `step(module, frame)`, which changes the buffers."""

    def __init__(self, step):
        super().__init__()
        self.step = step
        self.past = nn.Buffer(torch.rand(1, 3, 6, 8))
        self.count = nn.Buffer(torch.tensor(0))
        self.eval()

    def forward(self, frame):
        return self.step(self, frame)


def assigned(module, frame):
    module.past = 0.5 * module.past + frame
    return module.past * 2


def delayed(module, frame):
    last = module.past.clone()
    module.past.copy_(frame)
    return last


def shifted(module, frame):
    module.past[:, 1:] = module.past[:, :-1].clone()
    module.past[:, 0] = frame.mean(1)
    return module.past.sum(1)


def averaged(module, frame):
    module.count += 1
    return module.past.add_(frame) / module.count


@pytest.mark.parametrize("step", [assigned, delayed, shifted, averaged])
def test_buffers_change_as_in_pytorch_until_they_are_reset(step):
    module = Remembering(step)
    program = lutra.export(module, FRAMES[0])
    assert lutra.verify(module, program, FRAMES[0]) < 1e-6
    executor, other = program.executor(), program.executor()
    for _ in range(2):
        eager = copy.deepcopy(module)
        for frame in FRAMES:
            torch.testing.assert_close(executor(frame), eager(frame))
            executor.release_memory()
        executor.reset_state()
    torch.testing.assert_close(other(FRAMES[0]), module(FRAMES[0]))


def test_a_failed_run_changes_nothing():
    def pick(module, frame):
        return module.past.add_(frame).flatten()[frame.max().long()[None]]

    module = Remembering(pick)
    executor = lutra.export(module, FRAMES[0]).executor()
    with pytest.raises(lutra.Error, match="outside an axis"):
        executor(FRAMES[0] + 1000)
    torch.testing.assert_close(executor(FRAMES[1]), module(FRAMES[1]))


def test_a_program_with_state_needs_an_executor():
    with pytest.raises(lutra.Error, match="keeps state"):
        lutra.export(Remembering(delayed), FRAMES[0])(FRAMES[0])


def test_two_methods_cannot_share_a_buffer_that_changes():
    module = Remembering(delayed)
    with pytest.raises(lutra.Error, match="method 'a' changes 'past', which 'b' uses too"):
        lutra.export({"a": module, "b": module}, {"a": FRAMES[0], "b": FRAMES[0]})


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.mix = nn.Conv2d(5, 2, 3, padding=1)

    def forward(self, frame, memory):
        memory = self.mix(torch.cat([frame, memory], 1)).tanh()
        return {"mask": memory.mean(1), "next": memory}


def test_a_tied_input_starts_as_zeros_of_the_frames_size():
    module, sides = Recurrent().eval(), {2: Dim("rows"), 3: Dim("cols")}
    example = FRAMES[0], torch.zeros(1, 2, 6, 8)
    executor = lutra.export(module, example, [sides, sides], state={"memory": "next"}).executor()
    for size in [(9, 5), (4, 7)]:
        memory = torch.zeros(1, 2, *size)
        for frame in torch.rand(3, 1, 3, *size):
            mask, memory = module(frame, memory).values()
            torch.testing.assert_close(executor(frame), (mask, memory))
        with pytest.raises(lutra.Error):
            executor(FRAMES[0])
        executor.reset_state()
