"""Where the user's source opens TFRecord files."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gpudoctor.repair.code import Code
    from gpudoctor.source.site import Site

_LISTINGS = ("list_files", "from_tensor_slices")


def readers(code: Code) -> list[Site]:
    """Each call to TFRecordDataset, and each place where the class itself is given to `interleave` or `flat_map`."""
    functions = filter(None, (call.argument("map_func", 0) for call in code.calls("interleave", "flat_map")))
    bare = [site for site in functions if not site.callee and site.text.rpartition(".")[2] == "TFRecordDataset"]
    return [*code.calls("TFRecordDataset"), *bare]


def spreading_call(code: Code, reader: Site) -> Site | None:
    """The `interleave` or `flat_map` that runs this reader for one file at a time, if any."""
    for call in code.calls("interleave", "flat_map"):
        function = call.argument("map_func", 0)
        parts = function.walk() if function else []
        helpers = filter(None, (code.definition(part) for part in parts if part.name))
        if reader in parts or any(reader in helper.walk() for helper in helpers):
            return call
    return None


def listings(code: Code, reader: Site) -> list[Site]:
    """The calls that make a dataset of this reader's file names; none if it is given plain names."""
    spreading = spreading_call(code, reader)
    names = spreading.receiver if spreading else reader.argument("filenames", 0)
    return code.upstream(names, *_LISTINGS) if names else []
