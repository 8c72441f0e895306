"""`%gpudoctor report` holds nothing of the user's, whatever the cause."""

import random
import re

import pytest

import gpudoctor
from gpudoctor.causes import all_causes
from gpudoctor.core.machine import Machine
from gpudoctor.view.markdown import report_markdown

MARK = "Zq7"
SECRETS = [
    "{} Doe",
    "url: /v1/images?key={}&sig=1",
    "UID=sa;PWD={}",
    "--password {}",
    "curl -u user:{}",
    "'DB_PASS': '{}'",
    "`{}`",
    "/data/{}/x.csv",
]
FILLINGS = {"int": "7654321", "shape": "[2,3]"}


def marked(rng):
    return rng.choice(SECRETS).format(f"{MARK}x{rng.randrange(99)}")


def message_for(template, rng):
    def fill(field):
        if "|" in field[0]:
            return rng.choice(re.sub(r"^\w+=", "", field[1]).split("|"))
        kind = (field[1] or ":text").partition(":")[2]
        return FILLINGS.get(kind) or (marked(rng) if kind else f"{MARK}word")

    return re.sub(r"\{([^{}]*)\}|…", fill, template)


@pytest.mark.parametrize("cause", all_causes(), ids=lambda cause: cause.id)
def test_marks_in_every_field_of_every_sign_stay_out(cause):
    rng, reached = random.Random(cause.id), 0
    for sign in cause.signs:
        text = (
            f'Traceback (most recent call last):\n  File "/{MARK}/a.py", line 1, in {MARK}\n    load({marked(rng)})\n'
            f'  File "/{MARK}/site-packages/keras/src/ops/core.py", line 2, in call\n'
            f"{rng.choice(['Value', 'Internal', MARK])}Error: {marked(rng)} {message_for(sign.template, rng)} "
            f"{marked(rng)}\n\t [[{{{{node {MARK}/{MARK}}}}}]] [Op:{MARK}] on /job:a/replica:0/task:0/device:Zq:7"
        )
        found = gpudoctor.explain(text)
        report = report_markdown(found, Machine(), {})
        assert "zq" not in report.lower() and "7654321" not in report, sign.template
        reached += found.cause == cause.id
    assert reached


NET = """
import pandas as pd
def net(*stack, loss='mse'):
    model = keras.Sequential([*stack, layers.Dense(2, name=word)])
    model.compile('sgd', loss)
    return model
X, y = np.ones((3, 2)), np.ones(3)
slices = tf.data.Dataset.from_tensor_slices
def refuse(value):
    raise ValueError(f'cannot fetch {values[0]}')
"""
PROVOKED = {
    "a text column": "net().fit(pd.DataFrame({word: values, 'b': 1.0}), y)",
    "text labels": "net(loss='sparse_categorical_crossentropy').fit(X, np.array(values))",
    "a repeated term": "layers.StringLookup(vocabulary=[*values, *values])",
    "text as a number": "tf.strings.to_number(values)",
    "a missing file": "list(slices(values).map(tf.io.read_file))",
    "the user's own error in a pipeline": "list(slices(y).map(lambda v: tf.numpy_function(refuse, [v], tf.float32)))",
    "the user's own error in a layer": "net(layers.Lambda(refuse, output_shape=(2,))).fit(X, y)",
    "a missing key": "net().fit(X, y, verbose=0).history['val_' + word]",
    "an unknown activation": "layers.Dense(1, activation=values[0])",
    "a column with gaps": "net().fit(pd.DataFrame({word: [1.0, np.nan, 2.0], 'b': 1.0}), y)",
    "a large label": "net(loss='sparse_categorical_crossentropy').fit(X, np.array([0, 1, 7654321]))",
    "a large id": "net(layers.Embedding(3, 2, name=word + 's')).fit(np.full((3, 1), 7654321), y)",
    "an assertion": "tf.debugging.assert_equal(values[0], values[1], message=values[2])",
}


@pytest.mark.parametrize("name", PROVOKED)
def test_marks_in_real_failures_stay_out(notebook, name):
    rng = random.Random(name)
    notebook.run(f"values, word = {[marked(rng) for _ in range(3)]!r}, '{MARK}name'", NET)
    notebook.execute(PROVOKED[name])
    report = notebook.run("%gpudoctor report").shown()[-1]
    assert f"`{notebook.last().cause}`" in report
    assert MARK.lower() not in report.lower() and "7654321" not in report
