"""PyTorch's failures on a GPU, in the words of its CUDA, ROCm and MPS builds."""

from gpudoctor.causes.frameworks.pytorch import devices, faults, memory, stack

CAUSES = (*stack.CAUSES, *faults.CAUSES, *devices.CAUSES, *memory.CAUSES)
