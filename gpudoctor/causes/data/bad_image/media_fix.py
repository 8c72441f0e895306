"""The fix for files that cannot be decoded: convert those that can be saved, and leave out the others."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import TYPE_CHECKING

from gpudoctor.causes.data.shared import convert as _convert
from gpudoctor.causes.data.shared.file_fixes import path_arguments, with_preamble
from gpudoctor.causes.data.shared.leave_out import Unwanted, leave_out
from gpudoctor.causes.data.shared.wrapping import wrap_each
from gpudoctor.core.wording import capitalised, count, names
from gpudoctor.edits.literals import literal
from gpudoctor.scan.convertible import is_convertible
from gpudoctor.scan.images import PILLOW, Decoder
from gpudoctor.scan.paths import is_remote
from gpudoctor.scan.run import scan_files
from gpudoctor.scene.media_files import DECODERS, FOLDER_READERS

if TYPE_CHECKING:
    from gpudoctor.core.diagnosis import Fix
    from gpudoctor.scan import Report
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.changes import Change
    from gpudoctor.source.site import Site

_JPEG_OPTIONS = ("ratio", "fancy_upscaling", "try_recover_truncated", "acceptable_fraction", "dct_method")
_SPLITS_AGAIN = "draws the validation split again"
_MOST_LISTED = 50  # past this, the fix finds the files itself


def use_decode_image(scene: Scene, report: Report, decoder: Decoder) -> Fix | None:
    """When the files are sound, and only of another format than the op takes."""
    calls = [call for call in scene.code.calls(*DECODERS) if DECODERS[call.callee] == decoder.op]
    only_channels = not any(call.argument(option, 2) for call in calls for option in _JPEG_OPTIONS)
    if decoder.op not in ("DecodeJpeg", "DecodePng", "DecodeBmp") or not report.bad or not only_channels:
        return None
    general = Decoder("DecodeImage", decoder.channels)
    if scan_files([file.path for file in report.bad[:_MOST_LISTED]], "image", decoder=general).bad:
        return None
    has_a_gif = any(file.format == "GIF" for file in report.bad)
    return scene.code.fix(
        "Decode each image by its content, and run again",
        [call.rename_callee("decode_image") for call in calls],
        [call.set_argument("expand_animations", "False") for call in calls],
        consequences=["reads only the first frame of an animation"] if has_a_gif else [],
    )


def media_fix(scene: Scene, paths: list[str], report: Report, decoder: Decoder) -> Fix | None:
    """If the fix cannot search the unchecked files itself, as for a table of ids, it mends those that are known."""
    fix = _MediaFix(scene, paths, report, decoder).build()
    if fix or report.complete or not 0 < len(report.bad) <= _MOST_LISTED:
        return fix
    fix = _MediaFix(scene, paths, replace(report, unchecked=0), decoder).build()
    warning = "may stop again, at a file that there was no time to check"
    return fix and replace(fix, consequences=(*fix.consequences, warning))


class _MediaFix:
    def __init__(self, scene: Scene, paths: list[str], report: Report, decoder: Decoder) -> None:
        self._scene, self._paths, self._decoder = scene, paths, decoder
        self._is_open = not report.complete or len(report.bad) > _MOST_LISTED  # the lists below are only a start
        sorted_out = {file.path: is_convertible(file, decoder) for file in report.bad[:_MOST_LISTED]}
        self._convertible = [path for path, convertible in sorted_out.items() if convertible]
        self._lost = [path for path, convertible in sorted_out.items() if not convertible]
        self._all_lost = bool(self._lost) and len(report.bad) == len(report.files) and not self._convertible
        # The names that the fix defines. That of a list is empty if the fix needs no such list.
        may_convert = self._convertible or (self._is_open and decoder != PILLOW)
        self._to_convert = self._name("TO_CONVERT") if may_convert else ""
        self._unreadable = self._name("UNREADABLE") if self._lost or self._is_open else ""
        self._convert = self._name("convert")

    def build(self) -> Fix | None:
        if self._all_lost or (self._is_open and is_remote(self._paths[0])):
            return None
        code = self._scene.code
        folder_readers = code.calls_for_cell(*FOLDER_READERS) if code.calls(*FOLDER_READERS) else []
        changes, further = self._mirror(folder_readers) if folder_readers else self._swap_and_drop()
        has_used_the_split = _SPLITS_AGAIN in further and self._scene.has_trained
        leak = "the model has trained on files that would now be held out" if has_used_the_split else ""
        return code.fix(self._title(), changes, consequences=[*self._consequences(), *further], needs_restart=leak)

    def _title(self) -> str:
        actions = ["convert what TensorFlow cannot read"] if self._to_convert else []
        if self._unreadable:
            actions.append("leave out what is unreadable")
        return capitalised(f"{', '.join(actions)}, and run again")

    def _consequences(self) -> list[str]:
        if self._is_open:
            return ["checks every file, prints how many are unreadable, and drops those with their labels"]
        consequences = []
        if self._lost:
            lost = count(len(self._lost), "unreadable file")
            consequences.append(f"drops {lost}, with any label: {names(self._lost, 3)}")
        if self._convertible:
            consequences.append(f"converts {count(len(self._convertible), 'file')} into the temporary folder")
        return consequences

    def _mirror(self, calls: list[Site]) -> tuple[list[Change], list[str]]:
        """Give Keras' folder readers a readable copy of the folder. Also any further consequence."""
        code, helper = self._scene.code, self._name("readable_copy")
        if self._unreadable and any(type(code.value(call.argument("labels", 1))) in (list, tuple) for call in calls):
            return [], []  # a list of labels would no longer line up
        preamble = [self._search(os.path.normpath(self._folder)) if self._is_open else self._normalised_lists()]
        if self._to_convert:
            preamble.append(self._converter())
        preamble.append(_convert.mirror(helper, self._convert, self._to_convert, self._unreadable))
        changes = wrap_each(path_arguments(calls), f"{helper}(", ")")
        splits_again = self._unreadable and any(call.argument("subset") for call in calls)
        return with_preamble("\n\n".join(preamble), changes), [_SPLITS_AGAIN] if splits_again else []

    def _normalised_lists(self) -> str:
        lists = {self._to_convert: self._convertible, self._unreadable: self._lost}
        return "\n".join(
            f"{name} = {literal([*map(os.path.normpath, paths)])}" for name, paths in lists.items() if name
        )

    def _swap_and_drop(self) -> tuple[list[Change], list[str]]:
        """Read converted copies in place of some files, and leave out the others. Also any further consequence."""
        definitions, swaps = self._swap() if self._to_convert else ([], [])
        unwanted = Unwanted(self._unreadable, self._lost, self._paths, self._is_open)
        drops, further = leave_out(self._scene, unwanted) if self._unreadable else ([], [])
        if (self._convertible and not swaps) or (self._lost and not drops):
            return [], []
        preamble = [self._search(self._folder) if self._is_open else "", *definitions]
        return with_preamble("\n\n".join(filter(None, preamble)), [*drops, *swaps]), further

    def _swap(self) -> tuple[list[str], list[Change]]:
        """The code that makes the copies, and the changes that read them."""
        copies = self._name("CONVERTED")
        listed = "" if self._is_open else f"{self._to_convert} = {literal(self._convertible)}"
        copying = _convert.COPIES.format(
            copies=copies,
            folder=self._name("copies_dir"),
            convert=self._convert,
            wanted=self._to_convert,
            extension=self._format.lower(),
        )
        lookup, swaps = _convert.read_instead(self._scene, copies)
        return [listed, self._converter(), copying, lookup], swaps

    def _search(self, folder: str) -> str:
        channels = f", channels={self._decoder.channels}" if self._decoder.channels else ""
        call = f"undecodable({literal(folder)}, {literal(self._decoder.op)}{channels})"
        return f"from gpudoctor.scan import undecodable\n\n{self._to_convert or '_'}, {self._unreadable} = {call}"

    def _converter(self) -> str:
        spell = self._scene.code.spell
        template = _convert.WAV if self._format == "WAV" else _convert.IMAGE
        return template.format(convert=self._convert, format=self._format, np=spell("numpy"), tf=spell("tensorflow"))

    @property
    def _format(self) -> str:
        return {"DecodeWav": "WAV", "DecodeBmp": "BMP", "DecodeAndCropJpeg": "JPEG"}.get(self._decoder.op, "PNG")

    @property
    def _folder(self) -> str:
        """The folder above all the files, spelled as their paths spell it."""
        return os.path.dirname(os.path.commonprefix(self._paths)) or "."  # noqa: RUF071 (commonpath would respell it)

    def _name(self, wanted: str) -> str:
        return self._scene.code.new_name(wanted)
