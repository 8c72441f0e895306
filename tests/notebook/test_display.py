import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
from kernels import Kernel
from live import AS_IF_SERVED, SET_UP, WIDGET, click, live_counts
from records import CHECKUP, DIAGNOSIS, MACHINE

from gpudoctor.notebook.display import Display


@pytest.fixture(scope="module")
def plain_kernel(tmp_path_factory):
    kernel = Kernel(tmp_path_factory.mktemp("display"))
    kernel.run(SET_UP, AS_IF_SERVED)
    yield kernel
    kernel.close()


@pytest.fixture
def kernel(plain_kernel):
    plain_kernel.run("from gpudoctor.notebook import display, hosts; cards = display.Display(get_ipython())")
    yield plain_kernel
    plain_kernel.run("cards.settle(); display.detect_host = hosts.detect_host")


def test_importing_loads_no_widgets_or_lexer():
    code = "import sys, gpudoctor.notebook.display, gpudoctor.notebook.watch; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"ipywidgets", "pygments", "IPython"} & set(modules)


def test_a_card_is_replaced_in_place(kernel):
    result = kernel.run("cards.show(replace(DIAGNOSIS, headline='First'), looking=True).update(DIAGNOSIS)")
    assert "looking…" in result.outputs("display_data")[0]["data"]["text/html"]
    assert result.shown() == [str(DIAGNOSIS)]
    assert "looking…" not in result.shown("text/html")[0]


def test_only_a_cells_first_card_is_revealed_and_no_script_for_it_is_kept(kernel):
    result = kernel.run("cards.show(DIAGNOSIS, looking=True).update(DIAGNOSIS); cards.show(SILENT)")
    sent = [output["data"]["text/html"] for output in result.outputs("display_data", "update_display_data")]
    assert ["gpudoctorReveal" in html for html in sent] == [False, True, False, False]
    assert "gpudoctorReveal" not in "".join(result.shown("text/html"))


def test_a_captured_card_stays_captured(kernel):
    assert not kernel.run("%%capture\ncards.show(DIAGNOSIS); cards.show_panel(lambda: MACHINE)").shown()
    assert not kernel.run("cards.settle()").shown()


def test_a_terminal_prints_only_the_final_card(capsys):
    cards = Display(SimpleNamespace(display_pub=None))
    cards.show(replace(DIAGNOSIS, headline="First"), looking=True).update(DIAGNOSIS)
    cards.show_panel(lambda: MACHINE, None)
    cards.show_checkup(CHECKUP)
    cards.show_report("### Report")
    cards.settle()
    printed = capsys.readouterr().out
    assert printed.count("Embedding `words`") == 1 and "First" not in printed
    assert printed.count("%gpudoctor fix N") == 2
    assert CHECKUP.headline in printed and printed.endswith("### Report\n")


@pytest.mark.parametrize("is_served", [True, False])
def test_the_panel_frees_and_then_loses_its_button(is_served, kernel):
    kernel.run(AS_IF_SERVED if is_served else "get_ipython().kernel.parent.connection_file = 'other.json'")
    shown = kernel.run("freed = []; cards.show_panel(lambda: MACHINE, lambda: freed.append(1) or 'Freed 3.0 GiB.')")
    assert len(shown.shown(WIDGET)) == (not is_served)
    click(kernel, shown, "Free memory")
    assert kernel.value("freed") == [1]
    shown.messages += kernel.run("cards.settle()").messages
    (left,) = filter(None, shown.shown("text/html"))
    assert "Tesla T4" in left and "as of" in left and not shown.shown(WIDGET)
    assert not kernel.run("cards.settle()").shown()


def test_the_panel_is_sent_again_only_when_its_reading_has_changed(kernel):
    result = kernel.run("""
        from unittest import mock
        readings, all_read = [MACHINE] * 3 + [replace(MACHINE, gpus=())] * 3, threading.Event()
        def read():
            return readings.pop(0) if readings else all_read.set() or 1 / 0
        with mock.patch("gpudoctor.notebook.panels._INTERVAL", 0.001):
            cards.show_panel(read)
        all_read.wait()
    """)
    (update,) = result.outputs("update_display_data")
    assert "Tesla T4" not in update["data"]["text/plain"] and not result.stream("stderr")


def test_panels_leave_no_thread_or_widget(kernel):
    before = live_counts(kernel)
    kernel.run("for _ in range(20): cards.show_panel(lambda: MACHINE, str); cards.settle()")
    assert live_counts(kernel) == before


def test_on_colab_a_widget_runs_the_fix_once(kernel):
    before = live_counts(kernel)
    shown = kernel.run("""
        display.detect_host = lambda shell: hosts.COLAB
        runs = []
        card = cards.show(replace(DIAGNOSIS, fixes=(Fix("Count", "cards.settle(); runs.append(1)"),)))
    """)
    assert "Insert and run" not in shown.shown("text/html")[0]
    assert kernel.value("runs") == []
    click(kernel, shown, "Run fix 1")
    click(kernel, shown, "Run fix 1")
    assert kernel.run("cards.settle()").shown() == ["Fix 1 ran.", ""]
    assert kernel.value("runs") == [1]
    assert live_counts(kernel) == before
