import os
import re
import subprocess
import sys
import textwrap
import threading

import nbformat
import pytest
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

CAUSE = "model.index-out-of-range"
LOOKUP = "def look_up(ids):\n    return tf.gather(tf.zeros((3, 2)), ids)"
FAILS = "look_up([7])"
STATE = """(lambda s: [
    id(s.CustomTB), [it.__name__ for it in s.custom_exceptions], sorted({'system', 'showtraceback'} & set(vars(s))),
    {name: len(it) for name, it in s.events.callbacks.items()}, len(s.configurables), __import__('os').fstat(2).st_ino,
    'gpudoctor' in s.magics_manager.magics['line'], __import__('faulthandler').is_enabled()])(get_ipython())"""
OTHER_HANDLER = """
seen = []
def other(shell, kind, error, traceback, tb_offset=None):
    seen.append(kind.__name__)
    {}
get_ipython().set_custom_exc(({},), other)
"""
SHOWS = "shell.showtraceback((kind, error, traceback), tb_offset=tb_offset)"


@pytest.fixture
def kernel(notebook):
    notebook.run(LOOKUP)
    yield notebook
    notebook.run("%unload_ext gpudoctor", "get_ipython().set_custom_exc((), None)", "%xmode Context", "%pdb off")


def cards(result):
    return [text for text in result.shown() if text.startswith("✖")]


def is_short(result):
    return "is not in [0, 3)" in result.traceback and "site-packages" not in result.traceback


def with_answers(kernel, cell, *answers):
    """What the debugger prints when it is given these commands."""
    waiting, messages = list(answers), []
    kernel.client.execute_interactive(
        cell,
        timeout=60,
        allow_stdin=True,
        stop_on_error=False,
        output_hook=messages.append,
        stdin_hook=lambda _: kernel.client.input(waiting.pop(0)),
    )
    return "".join(it["content"]["text"] for it in messages if it["msg_type"] == "stream")


def test_the_cell_fails_with_the_users_frames_and_one_card(kernel):
    kernel.execute("")
    result = kernel.execute(f"x = 1\n{FAILS}")
    (error,) = result.outputs("error")
    assert not result.ok and error["ename"] == "InvalidArgumentError" and is_short(result)
    number = result.reply["execution_count"]
    assert f"Cell In[{number}], line 2" in result.traceback
    assert f"Cell In[{number - 1}], line 2, in look_up" in result.traceback
    assert len(cards(result)) == 1 and kernel.last().cause == CAUSE and "site-packages" in kernel.last().full_error
    assert not cards(kernel.run("x = 2"))


@pytest.mark.parametrize(
    "cell",
    [
        "1 / 0",
        "def f():\n    return {}['k']\nf()",
        "x = (1 +",
        "x = 1\n  y = 2",
        "return 3",
        "exec('x = (1 +')",
        "%no_such_magic",
        "raise SystemExit(3)",
        "raise KeyboardInterrupt",
        "import no_such_module",
        "np.zeros(3).reshape(2, 2)",
        "try:\n    1 / 0\nexcept Exception as e:\n    raise KeyError('k') from e",
        "import asyncio\nawait asyncio.sleep(0)\n[][0]",
        "%%capture\n1 / 0",
        "%%bash\necho no >&2; exit 3",
        pytest.param("!sleep 1 &", marks=pytest.mark.skipif(sys.version_info < (3, 11), reason="keeps our frames")),
        pytest.param(
            "raise ExceptionGroup('g', [KeyError(1)])",
            marks=pytest.mark.skipif(sys.version_info < (3, 11), reason="Python 3.10 has no groups"),
        ),
    ],
)
def test_other_errors_look_exactly_as_without_us(kernel, cell):
    def outcome():
        result = kernel.execute(cell)
        seen = [
            result.reply["status"],
            result.outputs("error", "display_data"),
            result.stream(),
            result.stream("stderr"),
        ]
        return re.sub(r"(In\s?\[|input-)\d+", "", str(seen))

    outcome()  # a warning is shown only the first time
    with_us = outcome()
    kernel.run("%unload_ext gpudoctor")
    assert with_us == outcome()


@pytest.mark.parametrize("mode", ["Plain", "Verbose", "Minimal"])
def test_xmode_is_kept_for_other_errors(kernel, mode):
    kernel.run(f"%xmode {mode}")
    assert is_short(kernel.execute(FAILS))
    with_us = kernel.execute("1 / 0").traceback
    kernel.run("%unload_ext gpudoctor")
    assert re.sub(r"\[\d+", "", with_us) == re.sub(r"\[\d+", "", kernel.execute("1 / 0").traceback)


@pytest.mark.parametrize(
    "cell",
    [
        f"try:\n    {FAILS}\nexcept Exception as e:\n    raise RuntimeError('step 3 failed') from e",
        f"try:\n    {FAILS}\nexcept Exception:\n    {{}}['missing']",
        f"%%time\nx = 1\n{FAILS}",
        f"%time {FAILS}",
        f"%%capture\n{FAILS}",
        f"%%capture --no-display\n{FAILS}",
        f"import asyncio\nawait asyncio.sleep(0)\n{FAILS}",
        "%run script.py",
    ],
)
def test_wrapped_failures_get_one_card_and_a_short_traceback(kernel, cell):
    (kernel.folder / "script.py").write_text(f"import tensorflow as tf\n{LOOKUP}\n{FAILS}\n")
    result = kernel.execute(cell)
    assert is_short(result) and len(cards(result)) == 1 and kernel.last().cause == CAUSE


def test_a_timed_cell_names_its_own_line(kernel):
    diagnosis = kernel.diagnose("%%time\nx = 1\ntf.gather(tf.zeros(3), [7])")
    assert (diagnosis.failed_at.line, diagnosis.failed_at.source) == (3, "tf.gather(tf.zeros(3), [7])")


def test_an_error_printed_between_cells_gives_the_next_cell_no_card(kernel):
    kernel.execute(FAILS, silent=True)
    assert not cards(kernel.run("x = 1"))


def test_a_failed_import_of_tensorflow(start_kernel, tmp_path):
    broken = tmp_path / "site-packages" / "tensorflow"
    broken.mkdir(parents=True)
    (broken / "__init__.py").write_text("raise ImportError('numpy.core.multiarray failed to import')")
    kernel = start_kernel(PYTHONPATH=str(broken.parent))
    kernel.run("%load_ext gpudoctor")
    assert kernel.diagnose("import tensorflow as tf").cause == "install.conflict"


def test_run_all_stops(kernel):
    kernel.client.execute(f"__import__('time').sleep(0.3); {FAILS}")
    kernel.client.execute("went_on = True")
    assert [kernel.client.get_shell_msg(timeout=60)["content"]["status"] for _ in "12"] == ["error", "aborted"]
    while not kernel.execute("pass").ok:  # ipykernel 6 goes on aborting for a moment
        pass


def test_nbclient_raises_and_keeps_the_card(tmp_path):
    cells = ["%load_ext gpudoctor", f"import tensorflow as tf\n{LOOKUP}", FAILS]
    document = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    with pytest.raises(CellExecutionError, match="is not in"):
        NotebookClient(document, kernel_name="python3").execute()
    assert [it.output_type for it in document.cells[2].outputs if it.output_type != "stream"][:2] == [
        "error",
        "display_data",
    ]


def test_terminal_ipython():
    lines = ["%load_ext gpudoctor", "import tensorflow as tf", "tf.gather(tf.zeros(3), [7])", "1 / 0", "!exit 3"]
    lines += ["print('cause', __import__('gpudoctor').last().cause, _exit_code)"]
    command = [sys.executable, "-m", "IPython", "--simple-prompt", "--colors=nocolor"]
    printed = subprocess.run(command, input="\n".join(lines) + "\n", capture_output=True, text=True, timeout=200).stdout
    assert printed.count("✖") == 1 and "site-packages" not in printed
    assert "ZeroDivisionError" in printed and f"cause {CAUSE} 3" in printed


def test_tb_shows_the_whole_traceback(kernel):
    kernel.execute(FAILS)
    result = kernel.execute("%tb")
    assert "site-packages" in result.traceback and "is not in [0, 3)" in result.traceback and not cards(result)
    assert kernel.value("[type(it := __import__('sys').last_value).__name__, '_render_traceback_' in vars(it)]") == [
        "InvalidArgumentError",
        False,
    ]


def test_debug_opens_this_error_and_not_an_earlier_one(kernel):
    kernel.execute("1 / 0")
    kernel.execute(FAILS)
    assert "look_up" in with_answers(kernel, "%debug", "where", "quit")


def test_pdb_opens_once_and_the_card_follows(kernel):
    kernel.run("%pdb on")
    assert "look_up" in with_answers(kernel, FAILS, "where", "quit")
    assert kernel.last().cause == CAUSE and kernel.value("get_ipython().call_pdb")


def test_an_earlier_handler_still_gets_its_errors(kernel):
    kernel.run("%unload_ext gpudoctor", OTHER_HANDLER.format(SHOWS, "Exception"), "%load_ext gpudoctor")
    assert "ZeroDivisionError" in kernel.execute("1 / 0").traceback
    result = kernel.execute(FAILS)
    assert is_short(result) and len(result.outputs("error")) == len(cards(result)) == 1
    kernel.run("%unload_ext gpudoctor")
    kernel.execute("[][0]")
    assert kernel.value("seen") == ["ZeroDivisionError", "InvalidArgumentError", "IndexError"]


def test_an_earlier_handler_that_raises_does_not_take_us_with_it(kernel):
    kernel.run("%unload_ext gpudoctor", OTHER_HANDLER.format("1 / 0", "KeyError"), "%load_ext gpudoctor")
    kernel.execute("{}['k']")
    assert kernel.value("get_ipython().custom_exceptions == (Exception,)") and is_short(kernel.execute(FAILS))


@pytest.mark.parametrize("body", [SHOWS, "print('failed')"])
def test_a_later_handler_keeps_the_slot_and_the_card_still_comes(kernel, body):
    kernel.run(OTHER_HANDLER.format(body, "Exception"))
    assert len(cards(kernel.execute(FAILS))) == 1
    kernel.run("%unload_ext gpudoctor")
    assert not cards(kernel.execute(FAILS)) and len(kernel.value("seen")) == 2


def test_a_later_handler_may_chain_to_ours_even_after_unloading(kernel):
    kernel.run(
        "ours = get_ipython().CustomTB", OTHER_HANDLER.format("return ours(kind, error, traceback)", "Exception")
    )
    assert is_short(kernel.execute(FAILS))
    for step, count in (("%unload_ext gpudoctor", 0), ("%load_ext gpudoctor", 1)):
        kernel.run(step)
        result = kernel.execute(FAILS)
        assert len(result.outputs("error")) == 1 and len(cards(result)) == count


def test_unloading_restores_everything_in_any_order(kernel):
    kernel.run("%unload_ext gpudoctor")
    before = kernel.value(STATE)
    for steps in ("load load", "reload reload", "unload load unload reload", "load unload unload load"):
        kernel.run("\n".join(f"%{step}_ext gpudoctor" for step in steps.split()))
        assert len(cards(kernel.execute(FAILS))) == 1
        kernel.run("%%capture\n%unload_ext gpudoctor")
        assert kernel.value(STATE) == before


@pytest.mark.parametrize("method", ["__init__", "shortened", "examined"])
def test_a_fault_of_ours_costs_one_line(kernel, method):
    kernel.run(
        "from unittest import mock; from gpudoctor.notebook.failure import Failure",
        f"fault = mock.patch.object(Failure, '{method}', side_effect=KeyError('ours')); fault.start()",
    )
    result = kernel.execute(FAILS)
    kernel.run("fault.stop()")
    assert not result.ok and "site-packages" in result.traceback and "ours" not in result.traceback
    assert len([line for line in result.stream("stderr").splitlines() if "gpudoctor could not" in line]) == 1
    assert is_short(kernel.execute(FAILS))


def test_an_interrupt_during_a_probe_leaves_the_first_card(kernel):
    kernel.run("""
        import time
        from unittest import mock
        def slow(*_):
            open('probing', 'w').close()
            time.sleep(100)
        slowed = mock.patch('gpudoctor.notebook.failure.from_scene', slow); slowed.start()""")

    def interrupt():
        while not os.path.exists(kernel.folder / "probing"):
            threading.Event().wait(0.05)
        kernel.manager.interrupt_kernel()

    threading.Thread(target=interrupt, daemon=True).start()
    result = kernel.execute(FAILS)
    kernel.run("slowed.stop()")
    assert is_short(result) and len(cards(result)) == 1 and "interrupted" in result.stream("stderr")
    assert kernel.last().confidence == "likely"
    assert "hello" in kernel.diagnose(f"__import__('os').write(2, b'hello'); {FAILS}").native_log


def test_a_huge_message_puts_little_in_the_notebook(kernel):
    result = kernel.execute("tf.debugging.assert_equal(1, 2, message='word ' * 4_000_000)")
    assert len(cards(result)) == 1 and not result.ok
    assert len(str(result.outputs("error", "stream")) + str(result.shown("text/html") + result.shown())) < 1_000_000


@pytest.mark.parametrize(
    "hostile",
    [
        "def __str__(self): raise KeyError('no')",
        "def __getattr__(self, name): raise (AttributeError if name[0] == '_' else KeyError)(name)",
        "def __eq__(self, other): raise KeyError('no')",
        "def __setattr__(self, name, value): raise KeyError('no')",
    ],
)
def test_a_hostile_error_in_the_chain(kernel, hostile):
    result = kernel.execute(f"""
        class Hostile(Exception):
            {hostile}
        try:
            try:
                {FAILS}
            except Exception:
                raise Hostile()
        except Hostile:
            raise ValueError('outer')""")
    assert is_short(result) and len(cards(result)) == 1 and "gpudoctor could not" not in result.stream("stderr")


def test_an_unprintable_error_of_someone_elses_leaves_us_installed(kernel):
    result = kernel.execute("class Odd(Exception):\n    def __str__(self): raise KeyError('no')\nraise Odd()")
    assert not result.ok and not cards(result) and "unregistering" not in result.stream("stderr")
    assert kernel.value("get_ipython().custom_exceptions == (Exception,)")


def test_an_unprintable_error_of_ours_still_ends_the_cell(kernel):
    kernel.run("class Odd(Exception):\n    def __str__(self): raise KeyError('no')")
    result = kernel.execute(f"try:\n    {FAILS}\nexcept Exception:\n    raise Odd()")
    assert not result.ok and len(cards(result)) == 1 and kernel.last().cause == CAUSE


def test_a_cycle_of_causes(kernel):
    result = kernel.execute(f"""
        try:
            {FAILS}
        except Exception as e:
            outer = ValueError('outer')
            e.__cause__, outer.__cause__ = outer, e
        raise outer""")
    assert is_short(result) and len(cards(result)) == 1


@pytest.mark.skipif(sys.version_info < (3, 11), reason="Python 3.10 has no exception groups")
def test_a_group(kernel):
    result = kernel.execute(f"""
        try:
            {FAILS}
        except Exception as e:
            errors = [KeyError('k'), e]
        raise ExceptionGroup('workers failed', errors)""")
    assert is_short(result) and kernel.last().cause == CAUSE


def test_many_failures_leak_nothing(kernel):
    kernel.run("""
        import gc, threading, ipywidgets, psutil
        def census():
            gc.collect()
            kinds = [type(it) for it in gc.get_objects()]
            ours = sum(str(it.__module__).startswith('gpudoctor') or issubclass(it, ipywidgets.Widget) for it in kinds)
            errors = kinds.count(tf.errors.InvalidArgumentError)
            return [ours, errors, threading.active_count(), psutil.Process().num_fds()]""")

    def after(failures):
        for number in range(failures):
            assert cards(kernel.execute(f"look_up([{number + 7}])"))
        kernel.run("__import__('time').sleep(0.2)")
        return kernel.value("census()")

    before = after(5)
    assert all(now <= then + 1 for now, then in zip(after(int(os.environ.get("FAILURES", 60))), before, strict=True))


def test_a_fix_that_fails_in_the_same_way_is_not_offered_again(kernel):
    build = """
        ids = np.array([[1, 9]])
        model = keras.Sequential([layers.Embedding(5, 2), layers.GlobalAveragePooling1D(), layers.Dense(1)])
        model.compile('sgd', 'mse')"""
    first = kernel.diagnose(textwrap.dedent(build), "model.fit(ids, np.zeros(1), verbose=0)")
    kernel.execute("ids[0, 1] = -4", silent=True)
    second = kernel.diagnose(first.fixes[0].code)
    assert second.cause == CAUSE and second.evidence[0].label == "Tried" and first.fixes[0].title in second.text
    assert first.fixes[0].code not in [fix.code for fix in second.fixes]
