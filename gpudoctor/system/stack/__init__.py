"""The CUDA stack: whether the GPU, driver, CUDA, cuDNN and the framework suit each other."""

from gpudoctor.system.stack.chain import check_up, why_no_gpu
from gpudoctor.system.stack.packages import installed_versions

__all__ = ["check_up", "installed_versions", "why_no_gpu"]
