"""Which copy of a CUDA library would really load, and which other copies there are."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from glob import escape, glob
from pathlib import Path

from gpudoctor.core.budget import Budget
from gpudoctor.system.cuda_releases import Version, cudnn_version, version
from gpudoctor.system.platform import Platform, read_text
from gpudoctor.system.stack import apart, elf
from gpudoctor.system.stack.build import Build, cudnn_header_version

LOADED = "already loaded"
OUT_OF_REACH = "not on the search path"
_TOOLKITS = ("/usr/local/cuda*/lib64", "/opt/cuda*/lib64", "C:/Program Files/NVIDIA GPU Computing Toolkit/CUDA/*/bin")
_ASK_CUDNN = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).cudnnGetVersion())"


@dataclass(frozen=True)
class Copy:
    path: Path
    route: str  # how the loader comes to it

    @property
    def is_reachable(self) -> bool:
        return self.route != OUT_OF_REACH

    @property
    def is_in_a_wheel(self) -> bool:
        return self.path.match("nvidia/*/lib/*")


class Loader:
    """A model of the system's library search, as TensorFlow's own libraries set it off."""

    def __init__(self, build: Build, platform: Platform, budget: Budget) -> None:
        self._build, self._budget = build, budget
        self._on_windows = platform.system == "windows"
        self.variable = platform.library_variable

    def file_name(self, library: str, number: str) -> str:
        return f"{library}64_{number.replace('.', '')}.dll" if self._on_windows else f"lib{library}.so.{number}"

    def copies(self, library: str, number: str) -> list[Copy]:
        """Each distinct file of this name, in the order of the search. "*" stands for any number."""
        name = self.file_name(library, number)
        loaded = [Copy(path, LOADED) for path in self._loaded if path.match(name) or path.match(f"{name}.*")]
        found = (
            Copy(Path(path), route) for folder, route in self._folders for path in glob(escape(folder) + os.sep + name)
        )
        distinct: dict[str, Copy] = {}
        for copy in [*loaded, *(copy for copy in found if os.path.exists(copy.path))]:
            distinct.setdefault(os.path.realpath(copy.path), copy)
        return list(distinct.values())

    def chosen(self, library: str, number: str) -> Copy | None:
        return next((copy for copy in self.copies(library, number) if copy.is_reachable), None)

    def cudnn_version(self, copy: Copy) -> tuple[Version, str]:
        """Its version, as far as that can be known, and why it cannot be loaded, if so."""
        real = Path(os.path.realpath(copy.path))
        named = version(real.name.partition(".so.")[2] or real.name.partition("_")[2])
        if len(named) > 1:
            return named, ""
        # Outside a wheel, a header may be another copy's.
        header = real.parents[1] / "include/cudnn_version.h"
        if real.parts[-4:-2] == ("nvidia", "cudnn") and (shipped := cudnn_header_version(header)):
            return shipped, ""
        outcome = apart.run_python(_ASK_CUDNN, [str(copy.path)], self._budget)
        if outcome is None or outcome.status:
            return named, outcome.complaint if outcome else ""
        return cudnn_version(int(outcome.output.split()[-1])), ""

    @property
    def loaded_paths(self) -> list[str]:
        return list(map(str, self._loaded))

    def is_on_setting(self, folder: Path) -> bool:
        return os.path.realpath(folder) in map(os.path.realpath, filter(None, self._setting.split(os.pathsep)))

    @cached_property
    def setting_came_late(self) -> bool:
        """The loader reads LD_LIBRARY_PATH once, as the process starts."""
        return self._setting != os.environ.get(self.variable, "")

    @cached_property
    def _setting(self) -> str:
        at_start = read_text(Path("/proc/self/environ"))
        if self._on_windows or not at_start:
            return os.environ.get(self.variable, "")
        return dict(entry.partition("=")[::2] for entry in at_start.split("\0")).get(self.variable, "")

    @cached_property
    def _loaded(self) -> list[Path]:
        mapped = re.findall(r" (/[^\n]*/libcu\w+\.so[.\d]*)$", read_text(Path("/proc/self/maps")), re.MULTILINE)
        return [Path(path) for path in dict.fromkeys(mapped)]

    @cached_property
    def _folders(self) -> list[tuple[str, str]]:
        routes: dict[str, str] = {}
        for folder, route in self._search():
            if os.path.isdir(folder):
                routes.setdefault(os.path.realpath(folder), route)
        return list(routes.items())

    def _search(self) -> Iterator[tuple[str | Path, str]]:
        framework = next(self._build.folder.glob("libtensorflow_framework.so*"), None)
        before, after = elf.search_paths(framework) if framework else ([], [])
        yield from ((folder, "through TensorFlow's RPATH") for folder in before)
        yield from ((folder, f"through `{self.variable}`") for folder in self._setting.split(os.pathsep))
        yield from ((folder, "through TensorFlow's RUNPATH") for folder in after)
        yield from ((folder, "through the system's search path") for folder in self._system_folders())
        elsewhere = [
            *(folder for site in sys.path for folder in glob(escape(site) + "/nvidia/*/lib")),
            *(f"{sys.prefix}/{folder}" for folder in ("lib", "Library/bin")),
            *os.environ.get(self.variable, "").split(os.pathsep),
            *(folder for pattern in _TOOLKITS for folder in glob(pattern)),
        ]
        yield from ((folder, OUT_OF_REACH) for folder in elsewhere)

    def _system_folders(self) -> list[str]:
        # A missing answer would make installed libraries look absent, and this takes milliseconds: no budget.
        cache = None if self._on_windows else apart.run(["/sbin/ldconfig", "-p"], Budget(), most_seconds=2)
        listed = re.findall(r"libcu\w+\.so\S* \([^)]*64[^)]*\) => (.*)/", cache.output if cache else "")
        return [*listed, *glob("/usr/lib/*64-linux-gnu"), "/usr/lib64", "/usr/lib"]
