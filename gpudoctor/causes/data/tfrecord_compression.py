"""`compression_type` does not match the file."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import HUNCH, LIKELY, PROOF, RULED_OUT, STRONG, Cause, Finding, Match, RuledOut, Sign
from gpudoctor.causes.data.shared.file_fixes import with_preamble
from gpudoctor.causes.data.shared.readers import listings, readers, spreading_call
from gpudoctor.core.wording import count, listing
from gpudoctor.edits.literals import literal

if TYPE_CHECKING:
    from gpudoctor.core.diagnosis import Fix
    from gpudoctor.repair.code import Code
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.changes import Change
    from gpudoctor.source.site import Site

_TITLE = "Read the files as they are stored, and run again"
_LOOKUP = """\
# The files are not all compressed alike, so look each one up.
{odd_name} = {odd}
{name} = {tf}.lookup.StaticHashTable(
    {tf}.lookup.KeyValueTensorInitializer(list({odd_name}), list({odd_name}.values())), default_value={usual}
)"""


def _examine(scene: Scene, match: Match) -> Finding | RuledOut | None:
    from gpudoctor.probes.archives import archive_at
    from gpudoctor.scene.record_files import misread, record_files, stored_compressions

    asked = record_files(scene)
    stored = stored_compressions(scene, list(asked))
    wrong = misread(asked, stored)
    if not wrong:
        return RULED_OUT if asked and None not in asked.values() and not scene.budget.spent else None
    first = wrong[0]
    if len(wrong) == len(asked) and archive_at(first, scene.budget):
        return RULED_OUT
    how = f'with `compression_type="{asked[first]}"`' if asked[first] else "without `compression_type`"
    kinds = listing(f"{number} {_named(kind)}" for kind, number in Counter(stored.values()).most_common())
    evidence = [f"{len(wrong)} of {count(len(stored), 'file')} read the wrong way. By their first bytes: {kinds}."]
    if len(stored) < len(asked) and scene.budget.spent:
        evidence.append(f"Time ran out after {len(stored)} of {len(asked)} files.")
    sites = readers(scene.code)
    return Finding(
        f"`{first}` is {_named(stored[first])}, but it is read {how}",
        evidence,
        [_set_compression(scene, sites, stored, set(wrong))],
        set_in=sites[-1].location if len(sites) == 1 else None,
        probed=True,
    )


def _named(compression: str) -> str:
    return f"{compression}-compressed" if compression else "not compressed"


def _set_compression(scene: Scene, sites: list[Site], stored: dict[str, str], wrong: set[str]) -> Fix | None:
    code, changes, mixed = scene.code, [], []
    for reader in sites:
        files = _files_of(code, reader, stored) if len(sites) > 1 else list(stored)
        needed = {stored[path] for path in files}
        if len(needed) > 1:
            mixed.append(reader)
        elif wrong.intersection(files):
            changes += _read_with(code, reader, literal(needed.pop()), at_origin=len(set(stored.values())) == 1)
    return code.fix(_TITLE, [*changes, *(_look_each_up(scene, mixed, stored) if mixed else [])])


def _files_of(code: Code, reader: Site, stored: dict[str, str]) -> list[str]:
    from gpudoctor.scene.data_files import paths_at

    sources = listings(code, reader) or [reader.argument("filenames", 0) or reader]
    in_helper = any(source.function for source in sources)  # which may be called with other files too
    known = [] if in_helper else [path for source in sources for path in paths_at(code, source) if path in stored]
    return known or list(stored)


def _read_with(code: Code, reader: Site, compression: str, at_origin: bool = False) -> list[Change]:
    if not reader.callee:
        return reader.wrap("lambda path: ", f"(path, compression_type={compression})")
    argument = reader.argument("compression_type", 1)
    if argument and at_origin and type(code.value(origin := code.origin(argument), ...)) in (str, type(None)):
        is_shared = any(code.origin(part) == origin for call in code.calls("TFRecordWriter") for part in call.walk())
        return [(argument if is_shared else origin).replace(compression)]
    return [reader.set_argument("compression_type", compression, 1)]


def _look_each_up(scene: Scene, sites: list[Site], stored: dict[str, str]) -> list[Change]:
    code, tf = scene.code, scene.code.spell("tensorflow")
    usual = Counter(stored.values()).most_common(1)[0][0]
    odd = {path: kind for path, kind in stored.items() if kind != usual}
    name, odd_name = (scene.code.new_name(name) for name in ("compression_of", "OTHER_COMPRESSION"))
    changes: list[Change] = []
    for reader in sites:
        files = reader.argument("filenames", 0)
        if spreading_call(code, reader):
            changes += _read_with(code, reader, f"{name}[{files.text if files else 'path'}]")
        elif files:
            changes.append(_read_one_by_one(code, reader, files, name))
    preamble = _LOOKUP.format(name=name, odd_name=odd_name, odd=literal(odd), usual=literal(usual), tf=tf)
    return with_preamble(preamble, changes)


def _read_one_by_one(code: Code, reader: Site, files: Site, table: str) -> Change:
    """Give each file a reader of its own, with the compression that the table has for it."""
    if listings(code, reader):
        paths = files.operand
    else:
        paths = f"{code.spell('tensorflow')}.data.Dataset.from_tensor_slices({_as_list(code, files)})"
    read = f"lambda path: {reader.text.partition('(')[0]}(path, {table}[path])"
    if parallel := reader.argument("num_parallel_reads", 3):
        return reader.replace(f"{paths}.interleave(\n    {read}, num_parallel_calls={parallel.text}\n)")
    return reader.replace(f"{paths}.flat_map(\n    {read}\n)")


def _as_list(code: Code, files: Site) -> str:
    value = code.value(files)
    if type(value) in (list, tuple) and all(type(item) is str for item in value):
        return files.text if type(value) is list else f"list({files.text})"
    return f"{code.spell('numpy')}.ravel({files.text}).astype(str)"


def _at_the_start(match: Match) -> bool:
    return match.number("offset") == 0


def _mentions_a_compressed_file(match: Match) -> bool:
    return _at_the_start(match) and match.report.has("tfrec{ord|ords|}.{gz|zlib}")


CAUSE = Cause(
    id="data.tfrecord-compression",
    summary="`compression_type` does not match how the TFRecord file is stored",
    explanation="TensorFlow does not detect compression. A GZIP file read as plain looks damaged from its first byte.",
    check="Look at the first bytes: `1f 8b` is GZIP and `78` is ZLIB. `%gpudoctor scan` reports it for each file.",
    remedies=[
        'Give `TFRecordDataset` the writer\'s `compression_type`: "GZIP", "ZLIB" or "", in capitals.',
        "Inside `interleave`, pass it through a lambda. If the files differ, read each group with its own type.",
    ],
    is_narrow=True,
    signs=[
        Sign("corrupted record at {offset:int}", PROOF, when=_mentions_a_compressed_file, gives_way=True),
        Sign("corrupted record at {offset:int}", LIKELY, when=_at_the_start, gives_way=True),
        Sign("{corrupted|truncated} record at", HUNCH),
        Sign(
            "inflate() failed with error {code:int}: {incorrect header check|unknown compression method}",
            STRONG,
            "A file is read as GZIP or ZLIB, but it is not compressed that way",
            advice=(
                "Remove `compression_type`, or read the files as they were before unpacking. `%gpudoctor scan PATH` "
                "gives each file's type."
            ),
        ),
        Sign("inflate() failed with error", LIKELY),
        Sign(
            "Unsupported compression_type: {name}. No compression will be used",
            PROOF,
            'TensorFlow does not know the compression `{name}`: it takes "GZIP" or "ZLIB", in capitals',
        ),
    ],
    examine=_examine,
)
