import os
import zlib

import pytest
import snapshots
from kernels import IMPORTS, Kernel, kernel_to_share
from scenarios import Scenario


def pytest_addoption(parser):
    parser.addoption("--sample", metavar="MARKER:N", help="of the tests with this marker, run a fixed one in N")
    parser.addoption("--gpu-records", metavar="FOLDER", default="gpu-records", help="where `-m gpu` saves its records")
    parser.addoption("--xla", action="store_true", help="run only the scenarios that compile, with XLA as on a GPU")


def pytest_ignore_collect(collection_path, config):
    """The other tests import TensorFlow and more, which a machine with a GPU need not have."""
    is_another_test = collection_path.is_file() and collection_path.parent.name != "gpu"
    is_another_folder = collection_path.is_dir() and collection_path.name not in ("tests", "gpu")
    return (config.getoption("markexpr") == "gpu" and (is_another_test or is_another_folder)) or None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if any("kernel" in name for name in item.fixturenames):
            item.add_marker("kernel")
    marker, _, one_in = (config.getoption("sample") or "").partition(":")
    marked = (item for item in items if marker and item.get_closest_marker(marker))
    left_out = {item for item in marked if zlib.crc32(item.nodeid.encode()) % int(one_in)}
    left_out |= {item for item in items if config.getoption("xla") and not _compiles_a_model(item)}
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


def _compiles_a_model(item):
    scenario = getattr(item, "callspec", None) and item.callspec.params.get("scenario")
    return (
        isinstance(scenario, Scenario) and scenario.fails_under_xla and ".compile(" in scenario.setup + scenario.cells
    )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """A test of a cause or of a silent fault also holds its cards to their snapshot."""
    result = yield
    kernel = item.funcargs.get("notebook")
    is_held = {"causes", "silent"} & set(item.path.parts) and not item.get_closest_marker("cards_vary")
    if kernel and kernel.cards and is_held and not kernel.uses_xla and snapshots.can_compare():
        assert snapshots.masked("\n\n".join(dict.fromkeys(kernel.cards))) == item.funcargs["snapshot"]
    return result


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """Keep the tests' kernels out of the user's IPython history and state folder."""
    os.environ["IPYTHONDIR"] = str(tmp_path_factory.mktemp("ipython"))
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))
    os.environ["GPUDOCTOR_STRICT"] = "1"


@pytest.fixture
def start_kernel(tmp_path):
    """Start new kernels, with nothing loaded, in the test's own folder."""
    started = []

    def start(**env):
        started.append(Kernel(tmp_path, env))
        return started[-1]

    yield start
    for kernel in started:
        kernel.close()


@pytest.fixture(scope="session")
def shared_kernel(tmp_path_factory, private_folders, pytestconfig):
    yield from kernel_to_share(tmp_path_factory.mktemp("kernel"), pytestconfig.getoption("xla"))


@pytest.fixture
def notebook(shared_kernel, tmp_path, snapshot):
    """An emptied kernel with gpudoctor loaded and IMPORTS run. It is shared, as importing TensorFlow is slow."""
    shared_kernel.folder, shared_kernel.cards = tmp_path, []
    shared_kernel.execute(f"__import__('os').chdir({str(tmp_path)!r}); get_ipython().reset()", silent=True)
    shared_kernel.run("%reload_ext gpudoctor", IMPORTS + "keras.backend.clear_session()")
    # What TensorFlow keeps of earlier tests would make each collection of garbage slower than the last.
    shared_kernel.execute("__import__('gc').freeze()", silent=True)
    shared_kernel.execute("__import__('random').seed(0); np.random.seed(0); tf.random.set_seed(None)", silent=True)
    return shared_kernel
