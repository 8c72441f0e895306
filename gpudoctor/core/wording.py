"""Sizes, counts and lists as they read in a sentence."""

from __future__ import annotations

from collections.abc import Iterable


def size(byte_count: float) -> str:
    """1536 → "1.5 KiB"."""
    for unit in ("bytes", "KiB", "MiB", "GiB", "TiB"):
        if abs(byte_count) < 1024 or unit == "TiB":
            break
        byte_count /= 1024
    return f"{byte_count:.0f} {unit}" if unit == "bytes" or byte_count >= 100 else f"{byte_count:.1f} {unit}"


def duration(seconds: float) -> str:
    """180 → "3 minutes"."""
    if seconds < 90:
        return count(max(1, round(seconds)), "second")
    return count(round(seconds / 60), "minute") if seconds < 5400 else f"{seconds / 3600:.1f} hours"


def count(number: int, noun: str, plural: str = "") -> str:
    """(2, "record") → "2 records"."""
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def listing(items: Iterable[object], most: int = 6, last_word: str = "and") -> str:
    """["a", "b", "c"] → "a, b and c"."""
    words = [str(item) for item in items]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} more"]
    return f"{', '.join(words[:-1])} {last_word} {words[-1]}" if len(words) > 1 else "".join(words)


def names(items: Iterable[object], most: int = 6, last_word: str = "and") -> str:
    """A listing of the user's names, each between backticks."""
    return listing((f"`{item}`" for item in items), most, last_word)


def shorten(text: str, most: int) -> str:
    """Cut the middle out of a long text, visibly."""
    if len(text) <= most + 25:  # the note of a cut would be longer than what it saves
        return text
    return f"{text[: most * 2 // 3]} … [{len(text) - most} characters cut] … {text[-(most - most * 2 // 3) :]}"


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the rest as it is."""
    return text[:1].upper() + text[1:]
