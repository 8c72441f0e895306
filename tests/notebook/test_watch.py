import re

import pytest
from live import AS_IF_SERVED, SET_UP, click, live_counts


@pytest.fixture
def kernel(start_kernel):
    kernel = start_kernel()
    kernel.run(
        SET_UP,
        AS_IF_SERVED,
        """
        import time
        from gpudoctor.notebook import watch
        watch._INTERVAL, watch._MOST_SAMPLES = 0.01, 8
        readings = []
        def read():
            readings.append(1)
            if len(readings) == 3 and threading.current_thread().name == "gpudoctor-live":
                raise OSError("a reading that fails")
            return MACHINE
        def wait(count):
            goal = len(readings) + count
            while len(readings) < goal:
                time.sleep(0.001)
        plot = watch.Watch(get_ipython(), read)
        """,
    )
    return kernel


def test_the_plot_moves_during_a_cell_marks_it_and_keeps_a_bounded_history(kernel):
    kernel.run("plot.start()")
    result = kernel.run("wait(20); plot.stop()")
    frames = [message["data"]["text/html"] for message in result.outputs("update_display_data")]
    assert len(frames) >= 3 and not result.stream("stderr")
    assert any(f">[{result.reply['execution_count']}]<" in frame for frame in frames)
    last, buttons = result.shown("text/html")
    assert "stopped · as of" in last and not buttons
    assert [len(points.split()) for points in re.findall('points="(.*?)"', last)] == [8, 8, 8]


def test_starting_again_and_the_stop_button_leave_nothing_behind(kernel):
    before = live_counts(kernel)
    kernel.run("plot.stop(); plot.start()")
    shown = kernel.run("plot.start()")
    assert live_counts(kernel)[1] == 1
    click(kernel, shown, "Stop")
    assert live_counts(kernel) == before
