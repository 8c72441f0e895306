"""The facts that the links of a check-up share, each gathered once."""

from __future__ import annotations

import sys
from functools import cached_property
from typing import Literal

from gpudoctor.core.budget import Budget
from gpudoctor.core.machine import Gpu, Machine
from gpudoctor.system import accelerators
from gpudoctor.system.cuda_releases import Version
from gpudoctor.system.frameworks import TITLES
from gpudoctor.system.gpu_numbering import cuda_visible
from gpudoctor.system.platform import read_platform
from gpudoctor.system.stack.build import Build, read_build
from gpudoctor.system.stack.loader import Loader


class Stack:
    def __init__(self, machine: Machine, budget: Budget, framework: str = "tensorflow") -> None:
        self.machine, self.budget = machine, budget
        self.framework, self.title = framework, TITLES[framework]
        self.platform = read_platform()

    @cached_property
    def build(self) -> Build | None:
        return read_build(self.framework)

    @property
    def cuda_build(self) -> Build | None:
        """The build, if it uses CUDA and says which."""
        return self.build if self.build and self.build.has_cuda and self.build.cuda else None

    @cached_property
    def loader(self) -> Loader:
        assert self.build is not None
        return Loader(self.build, self.platform, self.budget)

    @cached_property
    def tpu(self) -> accelerators.Tpu | None:
        return accelerators.find_tpu()

    @cached_property
    def kind(self) -> Literal["nvidia", "amd", "apple", "tpu"]:
        """The accelerator that this machine is meant to use. With no sign of any, it is NVIDIA's that is missing."""
        has_amd, is_rocm = accelerators.count_amd_gpus(), bool(self.build and self.build.has_rocm)
        if self.machine.gpus and not (has_amd and is_rocm):
            return "nvidia"
        if self.tpu:
            return "tpu"
        if self.platform.system == "macos":
            return "apple"
        return "amd" if is_rocm or (has_amd and not accelerators.has_nvidia_board()) else "nvidia"

    @property
    def is_imported(self) -> bool:
        return "__version__" in getattr(sys.modules.get(self.framework), "__dict__", ())

    @property
    def has_nvidia_gpu(self) -> bool:
        return bool(self.machine.gpus) or accelerators.is_jetson()

    @property
    def capabilities(self) -> list[Version]:
        return [gpu.compute_capability for gpu in self.gpus if gpu.compute_capability]

    @cached_property
    def gpus(self) -> list[Gpu]:
        """The GPUs that may be the ones in use."""
        in_use = [gpu for gpu in self.machine.gpus if gpu.tensorflow_index is not None]
        if in_use:
            return in_use
        visible = cuda_visible(self.machine.gpus)
        return list(self.machine.gpus) if visible is None or None in visible else list(filter(None, visible))
