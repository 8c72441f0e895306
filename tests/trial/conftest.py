import textwrap

import pytest
from kernels import kernel_to_share

SETUP = """
x, y = rng.random((320, 4)).astype("float32"), np.arange(320) % 3
def build(units=3):
    model = keras.Sequential([keras.Input((4,)), layers.Dropout(0.2), layers.Dense(units, "softmax")])
    model.compile("sgd", "sparse_categorical_crossentropy")
    return model
"""


@pytest.fixture(scope="module")
def shared_kernel(tmp_path_factory, private_folders):
    """Of their own: a trial has a time limit, and the kernel that thousands of tests have used is slow."""
    yield from kernel_to_share(tmp_path_factory.mktemp("kernel"))


@pytest.fixture
def trial(notebook):
    """Tries a cell in a kernel that has `x`, `y` and `build`, and gives the card."""

    def trial(cell):
        notebook.run("%%gpudoctor trial\n" + textwrap.dedent(cell).strip("\n"))
        return notebook.last()

    notebook.run(SETUP)
    return trial
