import html
import json
import re

from scenarios import DATA

FAILS = """
def score(rows):
    return tf.linalg.cholesky(rows)
gappy = np.array([[1.5, np.nan, -2.0]], "float32")
model = stack((4,), layers.Dense(2, name="head"))
score(gappy), model(X)
"""


def test_a_card_without_a_fix_gives_the_error_the_code_and_the_live_values(notebook):
    notebook.run(DATA)
    result = notebook.execute(FAILS)
    found = notebook.last()
    for fact in [found.root_message, "def score(rows):", "score(gappy), model(X)", "head (Dense) (None, 2)"]:
        assert fact in found.details
    assert "rows: ndarray (1, 3) float32, from -2 to 1.5, 1 NaN or infinite" in found.details
    assert "It holds your code" in found.text
    (payload,) = re.findall(r'data-payload="([^"]*)"><button[^>]*>Copy details', "".join(result.shown("text/html")))
    assert json.loads(html.unescape(payload))["code"] == found.details


def test_a_card_with_a_fix_has_none(notebook):
    found = notebook.diagnose(
        DATA, 'model = stack((5,), layers.Dense(1))\nmodel.compile("sgd", "mse")\nmodel.fit(X, y)'
    )
    assert found.fixes and not found.details
