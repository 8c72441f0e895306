import json
import random
from dataclasses import replace
from html.parser import HTMLParser

from records import CHECKUP, DIAGNOSIS, FIX, MACHINE, MARKUP, SILENT, with_text_everywhere

from gpudoctor.core.checkup import Checkup, Link
from gpudoctor.core.diagnosis import Edit, Fix
from gpudoctor.core.machine import Machine
from gpudoctor.view.card import card_html, checkup_html, reading_html, report_html, reveal_html, transcript_html
from gpudoctor.view.fixes import fix_html
from gpudoctor.view.highlight import code_block, diff_block
from gpudoctor.view.plot import CellStart, Sample, plot_html


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(html.rpartition("</style>")[2])

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.elements if attribute in attributes]

    def structure(self):
        return [(tag, sorted(attributes)) for tag, attributes in self.elements if tag not in ("span", "wbr")]


def notice_in(reveal):
    (script,) = Parsed(reveal).values("ontoggle")
    return json.JSONDecoder().raw_decode(script.partition("const noticeHtml = ")[2])[0]


def every_view(text):
    diagnosis = with_text_everywhere(text)
    link = Link(text, "broken", text, text, (text,), text, (text,), diagnosis.fixes[0])
    return [
        card_html(diagnosis, insert=True),
        checkup_html(Checkup(text, diagnosis.machine, (link,), diagnosis.holders), insert=True),
        report_html(text),
        reading_html(diagnosis.machine, 0, text),
        transcript_html(text, text),
        notice_in(reveal_html(diagnosis, "id", 1)),
        plot_html([Sample(0, {text: 0.5})], [], diagnosis.machine, 0),
    ]


def test_markup_adds_no_element_or_attribute_to_any_view():
    for hostile, harmless in zip(every_view(MARKUP), every_view("harmless"), strict=True):
        assert Parsed(hostile).structure() == Parsed(harmless).structure()
        assert MARKUP in Parsed(hostile).text


def test_huge_names_and_lines_are_cut_visibly():
    diagnosis = replace(with_text_everywhere("x" * 1_000_000), fixes=(), full_error="", native_log="")
    for view in (card_html(diagnosis, insert=True), str(diagnosis)):
        assert len(view) < 100_000 and "characters cut" in view


def test_a_card_without_advice_has_no_empty_section():
    bare = replace(DIAGNOSIS, remedies=(), fixes=())
    assert "Advice" not in Parsed(card_html(bare, insert=True)).text
    assert "gd-fix" not in Parsed(card_html(bare, insert=True)).values("class")


def test_names_become_code_and_colour_codes_go():
    html = card_html(DIAGNOSIS, insert=True)
    assert "Embedding <code>words</code> has 500 rows" in html
    assert "Traceback (most recent call last)" in html


def test_a_long_node_name_breaks_at_its_slashes_and_stays_whole():
    node = "/".join(["<block>"] * 10)
    card = Parsed(card_html(replace(DIAGNOSIS, node=node), insert=True))
    assert node in card.text and [tag for tag, _ in card.elements].count("wbr") == 9


def test_a_gpus_lines_share_a_colour():
    plot = Parsed(plot_html([Sample.of(MACHINE, 0)], [], MACHINE, 0))
    memory, ram, busy = (attributes for tag, attributes in plot.elements if tag == "polyline")
    assert memory["stroke"] == busy["stroke"] != ram["stroke"]
    assert "stroke-dasharray" in busy and "stroke-dasharray" not in memory


def actions_of(fix, can_edit=True):
    return [action for action in Parsed(fix_html(1, fix, can_edit, True)).values("data-action") if action != "show"]


def test_buttons_suit_the_fix_and_the_host():
    plain = Fix("Install", "%pip list")
    assert actions_of(FIX) == ["copy", "apply", "insert", "copy"]  # the first copies the corrected cell
    assert actions_of(FIX, can_edit=False) == ["copy", "insert", "copy"]
    assert actions_of(replace(FIX, grade="guess")) == ["copy", "insert", "copy"]
    assert actions_of(replace(FIX, code="")) == ["copy", "edit"]
    assert actions_of(plain) == ["run", "insert", "copy"]


def test_buttons_carry_the_exact_text():
    text = "a = '\r\udcff</div>'\n"
    fix = replace(FIX, code=text, edits=(Edit("", text),))
    cell, code = map(json.loads, Parsed(fix_html(1, fix, False, True)).values("data-payload"))
    assert cell["code"] == code["code"] == code["edits"][0]["new"] == text


def test_only_the_best_fix_is_open_and_none_on_a_compact_card():
    assert len(Parsed(card_html(DIAGNOSIS, insert=True)).values("open")) == 1
    assert not Parsed(card_html(SILENT, insert=True)).values("open")
    assert "%pip list" in Parsed(checkup_html(CHECKUP, insert=True)).text


def test_highlighting_marks_changed_lines_and_changes_no_text():
    assert Parsed(diff_block([("-", "a = 1"), ("+", "a = <b>")])).text == "- a = 1\n+ a = <b>\n"
    rng = random.Random(0)
    pieces = ["def ", "f", "(", "'", '"""', "\n", "\t", "# <b>", "&lt;", "1e3", "\\", "%pip", 'f"{', "é", " "]
    for _ in range(200):
        code = "".join(rng.choices(pieces, k=20)).rstrip()
        assert Parsed(code_block(code)).text == code + "\n"


def test_the_plot_has_a_line_for_each_reading_a_gap_for_a_failed_one_and_the_cells():
    samples = [Sample.of(Machine() if time == 102 else MACHINE, time) for time in range(100, 105)]
    plot = Parsed(plot_html(samples, [CellStart(50, 6), CellStart(103, 7)], MACHINE, 0))
    assert len(plot.values("points")) == 6
    assert plot.values("points")[0] == "0,6.7 33,6.7"
    assert "GPU 0 busy peak 87%" in plot.text
    assert "[7]" in plot.text and "[6]" not in plot.text
