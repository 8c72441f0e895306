"""What a scan found. Plain data."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any, Literal

Kind = Literal["tfrecord", "image", "audio"]
NOT_READ = "cannot be read"  # how a problem starts that lies with the file system, and not with the bytes


class Undecodable(Exception):
    """TensorFlow would refuse this image or sound. The message completes "the file …"."""

    def __init__(self, problem: str, offset: int = 0) -> None:
        super().__init__(problem)
        self.offset = offset


@dataclass(frozen=True)
class Damage:
    """One unreadable stretch. In a compressed TFRecord file, offsets count decompressed bytes, as TensorFlow's do."""

    problem: str
    offset: int = 0
    end: int | None = None  # where reading goes on; None if nothing after it can be read
    record: int | None = None  # from 0; None where the file as a whole is at fault
    one_record: bool = False  # whether exactly one record is lost here, and not possibly more


@dataclass(frozen=True)
class FileReport:
    path: str
    kind: Kind
    size: int = 0
    format: str = ""  # by content: "TFRecord", "JPEG", "TIFF", "HTML" …; empty if unknown
    compression: str = ""  # "", "GZIP" or "ZLIB"
    records: int = 0  # the readable ones
    damage: tuple[Damage, ...] = ()  # the first 1000 stretches
    damage_count: int = 0  # all of them

    @property
    def ok(self) -> bool:
        return not self.damage


@dataclass(frozen=True)
class Report:
    files: tuple[FileReport, ...]  # those that were checked to the end, in the order given
    unchecked: int = 0  # files that an interrupt or the time limit left
    skipped: int = 0  # files in a folder or glob that are of no kind that we check
    seconds: float = 0.0

    @property
    def bad(self) -> list[FileReport]:
        return [file for file in self.files if not file.ok]

    @property
    def complete(self) -> bool:
        return not self.unchecked

    def to_dict(self) -> dict[str, Any]:
        """The totals and the bad files, as data that `json.dumps` accepts."""
        return {
            "complete": self.complete,
            "checked": len(self.files),
            "unchecked": self.unchecked,
            "skipped": self.skipped,
            "bytes": sum(file.size for file in self.files),
            "records": sum(file.records for file in self.files),
            "seconds": round(self.seconds, 3),
            "bad": [asdict(file) for file in self.bad],
        }
