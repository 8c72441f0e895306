"""An image or audio file cannot be decoded."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import HUNCH, LIKELY, PROOF, STRONG, Cause, Finding, Match, Sign
from gpudoctor.causes.data.shared.file_fixes import scan_cell
from gpudoctor.core.wording import count
from gpudoctor.scene.python_reads import EMPTY_IMAGE, GIVES_NONE, NONE_FOR_AN_IMAGE, opencv_files

if TYPE_CHECKING:
    from gpudoctor.scan import Report
    from gpudoctor.scan.images import Decoder
    from gpudoctor.scene.scene import Scene

_MOST_SHOWN = 5
_NO_IMAGE = "A file is in no format that TensorFlow decodes, whatever its extension says"
_DAMAGED = "An image is damaged or cut short"
_BAD_WAV = "A WAV file has a header that TensorFlow cannot read"
_ANY_FORMAT = "Decode with `tf.io.decode_image(contents, channels=3, expand_animations=False)`."
_TO_PCM = (
    "Convert the files to 16-bit PCM: `ffmpeg -i IN.wav -c:a pcm_s16le OUT.wav`.",
    "Find them with `%gpudoctor scan FOLDER`.",
)


def _examine(scene: Scene, match: Match) -> Finding | None:
    from gpudoctor.causes.data.bad_image.unread import find_unread
    from gpudoctor.scan.images import Decoder
    from gpudoctor.scan.run import scan_files
    from gpudoctor.scene.media_files import decoder_of, media_files

    by_opencv = opencv_files(scene)
    exist_for_opencv = bool(by_opencv) and all(map(os.path.exists, by_opencv))
    if scene.report.has(EMPTY_IMAGE, *NONE_FOR_AN_IMAGE) and not exist_for_opencv:
        return None
    if unread := find_unread(scene):
        return unread
    is_sound = _is_about_sound(match)
    decoder = Decoder("DecodeWav") if is_sound else decoder_of(scene)
    paths = media_files(scene, decoder.op if decoder.op == scene.report.op else "")
    if not is_sound and (in_records := _search_records(scene, decoder)):
        return in_records
    if not paths:
        return None
    report = scan_files(paths, "audio" if is_sound else "image", decoder=decoder, budget=scene.budget)
    if report.complete and not report.bad:
        return Finding(evidence=[f"No fault was found in the {count(len(paths), 'file')} read."], settles=False)
    return _bad_files(scene, paths, report, decoder, uses_opencv=bool(by_opencv))


def _bad_files(scene: Scene, paths: list[str], report: Report, decoder: Decoder, uses_opencv: bool) -> Finding:
    """There may be none yet, if time ran out."""
    from gpudoctor.causes.data.bad_image.media_fix import media_fix, use_decode_image
    from gpudoctor.scene.table_rows import row_of

    faults = [f"`{file.path}` {file.damage[0].problem}" for file in report.bad[: _MOST_SHOWN + 1]]
    totals = f"{len(report.bad)} of {count(len(report.files), 'file')} cannot be decoded."
    progress = f"Time ran out with {count(report.unchecked, 'file')} still to check." if report.unchecked else ""
    row = row_of(scene, report.bad[0].path, paths) if faults else ""
    repair = use_decode_image(scene, report, decoder) or media_fix(scene, paths, report, decoder)
    full_scan = scan_cell(scene.code, paths) if progress or len(report.bad) > len(faults) else None
    return Finding(
        faults[0] if faults else "",
        [row, *(f"{fault}." for fault in faults[1:]), totals, progress, GIVES_NONE if uses_opencv else ""],
        [repair, full_scan],
        settles=bool(faults),
        probed=True,
        remedies=["Replace these files, or leave them out together with their labels."] if faults else [],
    )


def _search_records(scene: Scene, decoder: Decoder) -> Finding | None:
    from gpudoctor.causes.data.shared.leave_out import skip_failing_elements
    from gpudoctor.causes.data.shared.stored_arrays import find_arrays
    from gpudoctor.probes.examples import bad_images_in
    from gpudoctor.scene.record_files import record_files

    paths = list(record_files(scene))
    faults, complete = bad_images_in(paths, decoder, scene.budget)
    if not faults:
        return find_arrays(scene, paths)
    lost = ("" if complete else "at least ") + count(len(faults), "record")
    fix = scene.code.fix(
        "Skip the records whose image does not decode, and run again",
        skip_failing_elements(scene),
        consequences=[f"drops {lost}, and logs each"],
    )
    progress = "" if complete else "Time ran out before the last record."
    return Finding(faults[0], [*(f"{fault}." for fault in faults[1:_MOST_SHOWN]), progress], [fix], probed=True)


def _is_about_sound(match: Match) -> bool:
    words = match.text.lower()
    return match.report.op == "DecodeWav" or any(word in words for word in ("wav", "header mismatch", "data too short"))


def _in_a_decoder(match: Match) -> bool:
    return "decode" in f"{match.report.op} {match.report.node}".lower() or match.report.has("DecodeImage", "DecodeJpeg")


_SIGNS = [
    Sign("Unknown image file format. One of", PROOF, _NO_IMAGE),
    Sign("Expected image (JPEG, PNG, or GIF), got {unknown format|BMP}", PROOF, _NO_IMAGE),
    Sign("Expected image (JPEG, PNG, or GIF), got empty file", PROOF, "An image file is empty"),
    Sign("Unable to decode bytes as JPEG, PNG", PROOF, _NO_IMAGE),
    Sign("Input is empty", PROOF, "An image file is empty", when=_in_a_decoder),
    Sign("InvalidArgumentError: Input is empty.", STRONG, "An image file is empty"),
    Sign("jpeg::Uncompress failed", PROOF, "A JPEG is damaged or cut short"),
    *(
        Sign(f"Invalid {kind} {{data|header}}", PROOF, f"A {kind} is damaged or cut short")
        for kind in ("JPEG", "PNG", "GIF")
    ),
    Sign("Invalid PNG. Failed to initialize decoder", PROOF, "A PNG has a damaged header"),
    Sign("PNG size too large for int", PROOF, "A PNG is too large to decode"),
    Sign("Total possible pixel bytes must be less", PROOF, "A BMP is too large to decode"),
    Sign("Failed to decode {WebP|JXL|JPEG XL}", PROOF, _DAMAGED),
    Sign(
        "Trying to decode {kind} format using",
        PROOF,
        "A {kind} image is given to the decoder of another format",
        advice=_ANY_FORMAT,
    ),
    Sign(
        "DecodeAndCropJpeg operation can run on JPEG only",
        PROOF,
        "An image that is no JPEG is decoded as one",
        advice=_ANY_FORMAT,
    ),
    Sign(
        "frames, but animated gifs can only be decoded by",
        PROOF,
        "An animated GIF is decoded as a still image",
        advice=_ANY_FORMAT,
    ),
    Sign("Number of channels inherent in the image must be", PROOF, "A BMP has a depth that TensorFlow cannot read"),
    Sign("Number of channels must be 1, 3 or 4, was", STRONG, "A BMP has a depth that TensorFlow cannot read"),
    Sign("Input size should match (header_size + row_size", PROOF, "A BMP's size does not match its header"),
    Sign("Incomplete bmp content", PROOF, "A BMP is cut short"),
    *(
        Sign(template, STRONG, "An image cannot be decoded with the `channels` that are asked for")
        for template in (
            "Number of channels requested does not match input",
            "channels attribute … does not match bits per pixel from file",
            "channels must be 0{ or 3 for GIF|, 3 or 4 for BMP}",
            "JPEG does not support 4 channels",
        )
    ),
    Sign("cannot identify image file", PROOF, "A file is no image that Pillow can open", generic=True),
    Sign("image file is truncated", PROOF, "An image file is cut short", generic=True),
    Sign("{broken data stream|unrecognized data stream contents} when reading image", STRONG, _DAMAGED, generic=True),
    Sign("broken PNG file", STRONG, _DAMAGED, generic=True),
    Sign("Truncated File Read", STRONG, _DAMAGED, generic=True),
    Sign(
        "Can only read 16-bit WAV files, but received {bits:int}",
        PROOF,
        "A WAV file has {bits}-bit samples, not 16",
        advice=_TO_PCM,
    ),
    Sign(
        "Bad audio format for WAV",
        PROOF,
        "A WAV file holds float or compressed samples, not 16-bit PCM",
        advice=_TO_PCM,
    ),
    Sign("Bad {format chunk size|number of channels} for WAV", PROOF, _BAD_WAV),
    Sign("Bad bytes per {sample|second} in WAV header", PROOF, _BAD_WAV),
    Sign("{No data chunk|More than one data chunk} found in WAV", PROOF, _BAD_WAV),
    Sign("WAV data chunk … is too large", PROOF, _BAD_WAV),
    Sign("Header mismatch: Expected {RIFF|WAVE|fmt} but found", PROOF, "A sound file is no plain WAV file"),
    Sign("Data too short when trying to read {string|value}", STRONG, "A WAV file is empty or cut short"),
    Sign("Unexpected field", STRONG, _BAD_WAV, when=_is_about_sound),
    Sign("Premature end of JPEG data", LIKELY, "A JPEG is cut short"),
    Sign("{Unknown image file format|Expected image (JPEG, PNG, or GIF)}", STRONG, _NO_IMAGE, generic=True),
    Sign("UnidentifiedImageError", STRONG, "A file is no image that Pillow can open", generic=True),
    Sign(
        "Can only read 16-bit WAV files",
        STRONG,
        _BAD_WAV,
        advice=_TO_PCM,
    ),
    Sign(
        "InvalidArgumentError: Graph execution error: Detected at node {decode_image/|}Decode{Image|Jpeg|Png}",
        LIKELY,
        when=lambda match: match.report.is_cut_off,
        gives_way=True,
    ),
    Sign("{failed to open gif file|failed to slurp gif file|gif file does not contain any image}", STRONG, _DAMAGED),
    Sign("Bad file size for WAV", PROOF, _BAD_WAV),
    Sign("{cannot identify image file|image file is truncated}", HUNCH),
    *(Sign(template, HUNCH) for template in (EMPTY_IMAGE, *NONE_FOR_AN_IMAGE)),
]

CAUSE = Cause(
    id="data.bad-image",
    summary="An image or sound file cannot be decoded",
    explanation="TensorFlow goes by a file's content, not its extension, and refuses files that Pillow opens. "
    "Its error names no file.",
    check="Run `%gpudoctor scan` on the folder. It lists each file that TensorFlow would refuse.",
    remedies=[
        "Find the files with `%gpudoctor scan FOLDER`.",
        "Convert those that are only in another format: to PNG or JPEG, or to 16-bit PCM for sound.",
        "Download damaged ones again, or leave them out together with their labels.",
    ],
    is_narrow=True,
    signs=_SIGNS,
    examine=_examine,
)
