"""The facts that the links of a check-up share, each gathered once."""

from __future__ import annotations

from functools import cached_property

from gpudoctor.core.budget import Budget
from gpudoctor.core.machine import Gpu, Machine
from gpudoctor.system.gpu_numbering import cuda_visible
from gpudoctor.system.platform import read_platform
from gpudoctor.system.stack.build import Build, read_build
from gpudoctor.system.stack.loader import Loader


class Stack:
    def __init__(self, machine: Machine, budget: Budget) -> None:
        self.machine, self.budget = machine, budget
        self.platform = read_platform()

    @cached_property
    def build(self) -> Build | None:
        return read_build()

    @property
    def cuda_build(self) -> Build | None:
        """The build, if it uses CUDA and says which."""
        return self.build if self.build and self.build.has_cuda and self.build.cuda else None

    @cached_property
    def loader(self) -> Loader:
        assert self.build is not None
        return Loader(self.build, self.platform, self.budget)

    @cached_property
    def gpus(self) -> list[Gpu]:
        """The GPUs that may be the ones in use."""
        in_use = [gpu for gpu in self.machine.gpus if gpu.tensorflow_index is not None]
        visible = cuda_visible(self.machine.gpus)
        return in_use or (
            list(self.machine.gpus) if visible is None or None in visible else list(filter(None, visible))
        )
