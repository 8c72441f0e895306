"""A decoder that is given a file's name in place of its bytes."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.data.shared.wrapping import wrap_each
from gpudoctor.probes.pipeline import FILE_READERS, stages
from gpudoctor.scan.check import kind_by_name
from gpudoctor.scene.data_files import pipelines, source_strings, strings_in
from gpudoctor.scene.media_files import DECODERS

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.site import Site

_GIVE_BYTES = ("read_file", "read", "read_bytes", "getvalue", "decode_base64", "parse_single_example", "parse_example")
_MAY_READ = FILE_READERS | {"PyFunc", "EagerPyFunc"}


def find_unread(scene: Scene) -> Finding | None:
    code = scene.code
    unread = []
    for call in code.calls(*DECODERS, "decode_wav"):
        contents = call.argument("contents", 0)
        if contents and not code.upstream(contents, *_GIVE_BYTES) and (path := _path_given(scene, contents)):
            unread.append((call, contents, path))
    if not unread:
        return None
    call, argument, path = unread[0]
    read = f"{code.spell('tensorflow')}.io.read_file("
    changes = wrap_each((contents for _, contents, _ in unread), read, ")")
    return Finding(
        f"`{call.callee}` is given a file's name, not its bytes",
        [f"`{argument.text}` is a path such as `{path}`, and no `tf.io.read_file` reads it."],
        [code.fix("Read each file before decoding it, and run again", changes, grade="exact")],
        set_in=call.location,
        probed=True,
    )


def _path_given(scene: Scene, argument: Site) -> str | None:
    """A path that the argument holds now, or that reaches it through a pipeline in which nothing else reads files."""
    columns = [strings_in(scene.code.value(argument))]
    for dataset in pipelines(scene) if argument.function else []:
        others = [stage for stage in stages(dataset) if not any(op.startswith("Decode") for op in stage.ops)]
        if not any(stage.ops & _MAY_READ or stage.kind.endswith("Dataset") for stage in others):
            columns += source_strings(dataset)
    firsts = (column[0] for column in columns if column and column[0].isprintable())
    return next((first for first in firsts if kind_by_name(first) in ("image", "audio") or os.path.isfile(first)), None)
