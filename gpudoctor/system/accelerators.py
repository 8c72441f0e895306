"""Accelerators that NVML does not list, known from device files and variables alone. Nothing is looked up."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path

from gpudoctor.system.platform import read_text

ROOT = Path("/")
_NVIDIA, _GOOGLE = "0x10de", "0x1ae0"
_TPU_CHIPS = {"0x0027": "v2 or v3", "0x005e": "v4", "0x0062": "v5p", "0x0063": "v5e", "0x006f": "v6e", "0x0076": "7x"}
_SET_ON_A_TPU = ("TPU_ACCELERATOR_TYPE", "COLAB_TPU_1VM", "ISTPUVM")  # Colab leaves its own empty elsewhere
_NAME_A_TPU = ("TPU_NAME", "KUBE_GOOGLE_CLOUD_TPU_ENDPOINTS", "COLAB_TPU_ADDR")


@dataclass(frozen=True)
class Tpu:
    name: str  # such as "TPU v5e"
    is_attached: bool  # to this machine; otherwise it is only named, and may be anywhere
    evidence: str


def find_tpu() -> Tpu | None:
    kinds = (read_text(device / "device").strip() for device in _pci_devices(_GOOGLE))
    chips = [_TPU_CHIPS[kind] for kind in kinds if kind in _TPU_CHIPS]
    stated = re.fullmatch(r"[\w-]{1,20}", os.environ.get("TPU_ACCELERATOR_TYPE", ""))
    name = f"TPU {stated[0] if stated else ''.join(chips[:1])}".strip()
    if chips:
        return Tpu(name, True, "The PCI bus shows it.")
    if device := next(ROOT.glob("dev/accel[0-9]*"), None):  # other makers' are in the folder `/dev/accel`
        return Tpu(name, True, f"`/dev/{device.name}` exists.")
    variable = next((key for key in (*_SET_ON_A_TPU, *_NAME_A_TPU) if os.environ.get(key, "") not in ("", "0")), "")
    if not variable:
        return None
    return Tpu(name, variable in _SET_ON_A_TPU or os.environ[variable] == "local", f"`{variable}` is set.")


def has_nvidia_board() -> bool:
    """Whether Linux sees an NVIDIA display controller on the PCI bus, which needs no driver."""
    return any(read_text(device / "class").startswith("0x03") for device in _pci_devices(_NVIDIA))


def is_jetson() -> bool:
    """Its GPU is not on the PCI bus, and older ones have no NVML."""
    return os.path.exists(ROOT / "etc/nv_tegra_release")


def count_amd_gpus() -> int:
    """As ROCm's kernel driver lists them. Its other nodes are CPUs."""
    nodes = ROOT.glob("sys/class/kfd/kfd/topology/nodes/*")
    return sum(bool(re.search(r"\bsimd_count [1-9]", read_text(node / "properties"))) for node in nodes)


def may_use_rocm() -> bool:
    return os.access(ROOT / "dev/kfd", os.R_OK | os.W_OK)


def _pci_devices(vendor: str) -> list[Path]:
    return [device for device in ROOT.glob("sys/bus/pci/devices/*") if read_text(device / "vendor").strip() == vendor]
