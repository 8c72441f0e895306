import time

IS_WARM = "'gpudoctor.notebook.fixes' in __import__('sys').modules"


def test_an_idle_kernel_gets_ready_only_once_a_framework_is_loaded(start_kernel):
    kernel = start_kernel()
    kernel.run("%load_ext gpudoctor", "import asyncio, sys, types")
    time.sleep(1)
    assert not kernel.value("'gpudoctor.causes' in sys.modules")

    # A cell that awaits leaves the event loop free, but the kernel is not idle.
    kernel.run("sys.modules['jax'] = types.ModuleType('jax')\nbefore = set(sys.modules)")
    kernel.run("at_start = set(sys.modules)\nawait asyncio.sleep(1)\nassert set(sys.modules) == at_start")

    deadline = time.monotonic() + 60
    while not kernel.value(IS_WARM):
        assert time.monotonic() < deadline
        time.sleep(1)
    loaded = {name.partition(".")[0] for name in kernel.value("sorted(set(sys.modules) - before)")}
    assert not loaded & {"tensorflow", "keras", "torch", "ipywidgets"}
