import random
import re
from dataclasses import replace

from records import CHECKUP, DIAGNOSIS, FIX, GIB, SILENT, with_text_everywhere

from gpudoctor.core.card_text import card_text, checkup_text
from gpudoctor.core.checkup import Checkup, Link
from gpudoctor.core.diagnosis import Breakdown, Candidate, Diagnosis, Evidence, Part
from gpudoctor.core.machine import Gpu, Machine, Ram
from gpudoctor.view.markup import item


def test_the_card_shows_every_part_but_the_raw_error():
    text = card_text(DIAGNOSIS)
    for part in [
        f"✖ {DIAGNOSIS.headline}  [confirmed]",
        "node `net/words/GatherV2` · op `GatherV2` · on `CPU:0`",
        "cell [3], line 2    rows = 500",
        "144 of 1164 ids",
        DIAGNOSIS.ignore[0],
        "`input` (None, 12) → ✖ `words` 500 × 8 → `head` (None, 1)",
        "▇▇▇▇▇▇▇▇▇░  14.0 GiB / 15.0 GiB · Tesla T4 · 87% busy · 61 °C · compute capability 7.5",
        "TensorFlow uses 1.0 GiB (peak 9.0 GiB) of the 13.0 GiB it has reserved",
        "this kernel (pid 41, 13.0 GiB) and `other.ipynb` (pid 77, 1.0 GiB)",
        "`ids` 3.0 GiB (array)",
        f"Fix 1  {FIX.title}",
        *FIX.consequences,
        "[exact]",
        "cell [3]  - rows = 500",
        f"+ {FIX.edits[0].new}",
        FIX.runs,
        "Check 2  Count the ids",
        *DIAGNOSIS.remedies,
    ]:
        assert part in text
    assert "Traceback" not in text and "local_rendezvous" not in text


def test_a_bare_diagnosis_is_one_line():
    assert card_text(Diagnosis("unknown", "No known cause fits", "unknown")) == "✖ No known cause fits  [unknown]"


def test_candidates_come_with_their_checks():
    undecided = replace(DIAGNOSIS, candidates=(Candidate("a", "The file is cut short", "compare its size."),))
    assert f"- The file is cut short.\n{' ' * 17}To tell: compare its size." in card_text(undecided)


def test_wrapped_advice_hangs_under_its_bullet():
    text = card_text(Diagnosis("x", "h", "likely", remedies=("word " * 6, "Next.")), 40)
    assert [line[15:] for line in text.split("\n")[2:]] == ["- word word word word", "  word word", "- Next."]


def test_a_crash_is_told_apart_from_the_cell_that_shows_it():
    text = card_text(replace(DIAGNOSIS, trigger="crash"))
    assert text.startswith("The previous kernel died") and "Was running" in text and "Failed at" not in text


def test_a_silent_fault_leaves_out_the_machine():
    assert card_text(SILENT).startswith("▲") and "Tesla" not in card_text(SILENT)


def test_readings_that_failed_are_left_out():
    gpus = (Gpu(0, is_hidden=True), Gpu(1, memory_total=GIB, memory_used=0, tensorflow_index=0))
    text = card_text(replace(DIAGNOSIS, layers=(), evidence=(), machine=Machine(gpus, ram=Ram(5, 0), notes=("Hung.",))))
    assert "GPU 0  memory unknown · hidden from TensorFlow" in text
    assert "GPU 1  ░░░░░░░░░░  0 bytes / 1.0 GiB · TensorFlow's `GPU:0`" in text
    assert "Hung." in text and "None" not in text


def test_control_characters_cannot_reach_the_terminal():
    text = card_text(with_text_everywhere("a\x1b[2Jb\x1b]0;title\x07c\r\x00\x9b\u202ed\udcff\ne"))
    assert "abcd\ufffd e" in text
    assert all(line.isprintable() for line in text.split("\n"))


def test_wrapping_keeps_names_numbers_and_shapes_whole():
    rng = random.Random(0)
    pieces = ["`my file-name.csv`", "(32, 28, None)", "13.5 GiB", "1234567890", "a/long-path/" * 9, "word"]
    for _ in range(200):
        words, width = rng.choices(pieces, k=12), rng.randint(40, 100)
        text = card_text(Diagnosis("x", "h", "likely", evidence=(Evidence(" ".join(words)),)), width)
        assert all(text.count(piece) == words.count(piece) for piece in pieces)
        assert all(len(line) <= width for line in text.split("\n") if "long-path" not in line)


def test_a_checkup_says_nothing_twice():
    links = tuple(Link(name, "broken", "none", notes=(f"No {name}.",), remedies=("Install both.",)) for name in "AB")
    text = checkup_text(Checkup("No A", Machine(), links))
    assert text.startswith("✖ No A") and [text.count(it) for it in ("No A", "No B.", "Install both.")] == [1, 1, 1]


def test_a_checkup_lists_its_links_and_fixes():
    text = checkup_text(CHECKUP)
    for part in [CHECKUP.headline, "✖ cuDNN   8.9 (needs 9.3)", "Import TensorFlow first.", "Tesla T4", "%pip list"]:
        assert part in text


def test_a_breakdowns_limit_is_a_mark_on_the_same_scale():
    parts = (Part("weights", 3, "3 GiB"), Part("activations", 5, "5 GiB"))
    breakdown = Breakdown("Estimate", parts, Part("available", 2, "2 GiB"))
    assert "available 2 GiB" in card_text(replace(DIAGNOSIS, breakdown=breakdown))
    assert re.findall(r"width:([\d.]+)%", item(breakdown)) == ["37.5", "62.5", "25.0"]


def test_a_breakdown_has_a_bar_for_each_part_that_has_a_size():
    parts = (Part("weights", 1, "1 GiB"), Part("optimizer", 0, "0 bytes"), Part("`conv`", 4, "4 GiB"))
    lines = card_text(replace(DIAGNOSIS, breakdown=Breakdown("Memory", parts))).splitlines()
    start = lines.index("  Memory       ▇▇░░░░░░░░  weights 1 GiB")
    assert lines[start + 1].strip() == "▇▇▇▇▇▇▇▇░░  `conv` 4 GiB"
