from dataclasses import replace

import pytest
from records import DIAGNOSIS, MACHINE, with_text_everywhere

import gpudoctor
from gpudoctor.view.markdown import report_markdown

ERROR = """Traceback (most recent call last):
  File "/home/mira/train.py", line 9, in <module>
  File "/home/mira/env/site-packages/keras/src/layers/core/embedding.py", line 146, in call
tensorflow.python.framework.errors_impl.InvalidArgumentError: indices[3,1] = 640 is not in [0, 500)
\t [[{{node net/mira/GatherV2}}]]"""


def test_the_report_has_the_cause_the_error_the_versions_and_the_machine():
    found = replace(DIAGNOSIS, outline=gpudoctor.explain(ERROR).outline)
    report = report_markdown(found, MACHINE, {"TensorFlow": "2.20.0", "cuDNN": "9.3.0.75"})
    for part in [found.cause, "InvalidArgumentError", "is not in [0, …)", "`GatherV2`", "cuDNN: 9.3.0.75", "Tesla T4"]:
        assert part in report
    assert "`keras/src/layers/core/embedding.py:146`" in report
    for private in ["other.ipynb", "GPU-1f2e", "rows = 500", "144 of 1164", "640", "811", "mira", "words"]:
        assert private not in report


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        ("InvalidArgumentError: Incompatible shapes: [32,1] vs. [32,10]", "(32, 1) vs. (32, 10)"),
        ("InvalidArgumentError: Cast float to string is not supported", "Cast float to string"),
    ],
)
def test_shapes_and_dtypes_stay(message, kept):
    assert kept in report_markdown(gpudoctor.explain(message), MACHINE, {})


def test_only_underscores_that_could_be_emphasis_are_escaped():
    assert r"x86_64 \_a\_ b\_\_c" in report_markdown(None, MACHINE, {"system": "x86_64 _a_ b__c"})


def test_a_report_needs_no_diagnosis():
    report = report_markdown(None, MACHINE, {"Python": "3.12.1"})
    assert report.startswith("### Versions") and "Driver 550.54.15" in report


def test_markup_stays_text():
    hostile = "<img src=x> [a](b) **c** @all\n# d\n```\n<b>e</b>"
    diagnosis = replace(with_text_everywhere(hostile), headline=hostile)
    markdown_it = pytest.importorskip("markdown_it")
    html = markdown_it.MarkdownIt().render(report_markdown(diagnosis, diagnosis.machine, {hostile: hostile}))
    assert not any(tag in html for tag in ["<img", "<a ", "<b>", "<h1>", "<strong>c"])
