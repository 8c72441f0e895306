"""Tell what a file is from its first bytes."""

from __future__ import annotations

import re

_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "GIF": rb"GIF8",
    "BMP": rb"BM",
    "WebP": rb"RIFF....WEBP",
    "JPEG XL": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "JPEG 2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "AVIF": rb"....ftypavi[fs]",
    "HEIC": rb"....ftyp(?:hei[cx]|m[is]f1)",
    "MP4": rb"....ftyp",
    "PSD": rb"8BPS",
    "PPM": rb"P[1-6]\s+[#\d]",
    "ICO": rb"\0\0\x01\0[^\0]\0",
    "DICOM": rb".{128}DICM",
    "WAV": rb"RIFF....WAVE",
    "MP3": rb"ID3|\xff[\xfb\xf3\xf2]",
    "FLAC": rb"fLaC",
    "Ogg": rb"OggS",
    "NIST SPHERE": rb"NIST_1A",
    "AIFF": rb"FORM....AIF",
    "ZIP": rb"PK\x03\x04",
    "tar": rb".{257}ustar",
    "PDF": rb"%PDF-",
    "NumPy": rb"\x93NUMPY",
    "HDF5": rb"\x89HDF",
    "Parquet": rb"PAR1",
    "macOS metadata": rb"\0\x05\x16\x07|\0\0\0\x01Bud1",
    "Git LFS pointer": rb"version https://git-lfs",
    "HTML": rb"(?:\xef\xbb\xbf)?\s*<(?i:!doctype html|html|head|body)",
    "XML": rb"\s*<(?:\?xml|svg)",
    "text": rb"[^\0-\x08\x0e-\x1f]+\Z",
}
# The formats that do not read as "… data" in a sentence.
_NOUNS = {name: name for name in ("HTML", "XML", "text", "macOS metadata")} | {"Git LFS pointer": "a Git LFS pointer"}
_NAMES = list(_SIGNATURES)
_ANY = re.compile(b"|".join(b"(%s)" % signature for signature in _SIGNATURES.values()), re.DOTALL)


def format_of(data: bytes) -> str:
    """A name such as "JPEG" or "HTML", or "" for bytes that we do not know."""
    match = _ANY.match(data[:512])
    return _NAMES[(match.lastindex or 0) - 1] if match else ""


def is_not(wanted: str, data: bytes) -> str:
    """("an image", b"<html>") → "holds HTML, not an image"."""
    if not data:
        return "is empty"
    if name := format_of(data):
        return f"holds {_NOUNS.get(name, f'{name} data')}, not {wanted}"
    return f"is not {wanted}: it starts with the bytes {data[:8].hex(' ')}"
