"""An archive of TFRecord files that is read as if it were one of them."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.data.shared.file_fixes import path_arguments
from gpudoctor.causes.data.shared.readers import listings, readers
from gpudoctor.core.wording import names
from gpudoctor.edits.literals import literal
from gpudoctor.probes.archives import Archive, archive_at
from gpudoctor.scene.data_files import paths_at
from gpudoctor.source.changes import Change, Insert

if TYPE_CHECKING:
    from gpudoctor.core.diagnosis import Fix
    from gpudoctor.repair.code import Code
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.site import Site

_SPLIT = re.compile(r"train|test|val", re.IGNORECASE)
_UNPACK = {
    "ZIP": """\
import tempfile
import zipfile

def {name}(path, members):
    folder = tempfile.mkdtemp()
    with zipfile.ZipFile(path) as archive:
        return [archive.extract(member, folder) for member in members]""",
    "tar": """\
import os
import tarfile
import tempfile

def {name}(path, members):
    folder = tempfile.mkdtemp()
    with tarfile.open(path) as archive:
        archive.extractall(folder, [archive.getmember(member) for member in members], filter="data")
    return [os.path.join(folder, member.lstrip("/")) for member in members]""",
}


def search_archives(scene: Scene, paths: list[str]) -> Finding | None:
    """Only if all the files are archives: one beside TFRecord files is usually what they were unpacked from."""
    archives: dict[str, Archive] = {}
    for path in paths:
        if (archive := archive_at(path, scene.budget)) is None:
            return None
        archives[path] = archive
    if not archives:
        return None
    first = archives[paths[0]]
    evidence = [f"It holds {names(first.records)}." if first.records else ""]
    fix = None
    if not all(archive.complete for archive in archives.values()):
        evidence.append("Time ran out before its end. Unpack it, and read the files in it.")
    elif any(map(_holds_several_splits, archives.values())):
        evidence.append("These belong to several splits. Unpack it, and read the files of one.")
    else:
        fix = _unpack(scene.code, archives)
    headline = f"`{paths[0]}` is a {first.kind} archive, which `TFRecordDataset` does not unpack"
    return Finding(headline, evidence, [fix], probed=True)


def _holds_several_splits(archive: Archive) -> bool:
    return len({split.lower() for name in archive.records for split in _SPLIT.findall(name)[-1:]}) > 1


def _unpack(code: Code, archives: dict[str, Archive]) -> Fix | None:
    kinds = {(archive.kind, compression) for archive in archives.values() for compression in archive.records.values()}
    if len(kinds) != 1:
        return None
    (kind, compression), name = kinds.pop(), code.new_name("unpack")
    changes: list[Change] = []
    for reader in readers(code):
        files = path_arguments(listings(code, reader) or [reader])
        swaps = [change for site in files if (change := _swap(code, site, archives, name))]
        changes += swaps
        if swaps and reader.callee and (code.value(reader.argument("compression_type", 1)) or "") != compression:
            changes.append(reader.set_argument("compression_type", literal(compression), 1))
    if not changes:
        return None
    return code.fix(
        "Unpack the archive and run again",
        Insert(_UNPACK[kind].format(name=name), first=True),
        changes,
        consequences=["unpacks the TFRecord files into the temporary folder"],
    )


def _swap(code: Code, files: Site, archives: dict[str, Archive], helper: str) -> Change | None:
    """Put the unpacked files in the archive's place: in its variable, if it has one."""
    paths = paths_at(code, files)
    if not paths or not set(paths) <= archives.keys():
        return None
    text = " + ".join(f"{helper}({literal(path)}, {literal(list(archives[path].records))})" for path in paths)
    if len(paths) == len(archives[paths[0]].records) == 1 and type(code.value(files)) is str:
        text += "[0]"
    origin = code.origin(files)
    bound = getattr(origin.parent, "node", None) is origin.statement.node and origin.statement.usage.binds
    if bound and len(bound) == 1 and not origin.statement.is_definition:  # its statement may be a download
        return Insert(f"{min(bound)} = {text}", after=origin.statement, location=origin.location)
    return origin.replace(text)
