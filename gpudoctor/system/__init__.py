"""The machine: NVML, RAM, disk, the platform and the CUDA stack."""
