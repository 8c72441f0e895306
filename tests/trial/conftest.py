import textwrap

import pytest

SETUP = """
x, y = rng.random((320, 4)).astype("float32"), np.arange(320) % 3
def build(units=3):
    model = keras.Sequential([keras.Input((4,)), layers.Dropout(0.2), layers.Dense(units, "softmax")])
    model.compile("sgd", "sparse_categorical_crossentropy")
    return model
"""


@pytest.fixture
def trial(notebook):
    """Tries a cell in a kernel that has `x`, `y` and `build`, and gives the card."""

    def trial(cell):
        notebook.run("%%gpudoctor trial\n" + textwrap.dedent(cell).strip("\n"))
        return notebook.last()

    notebook.run(SETUP)
    return trial
