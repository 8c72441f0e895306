import os

import pytest
from data_files import broken
from gpu_errors import cause_of
from wordings import assert_named_however_quoted

import gpudoctor

CAUSE = "data.disk-full"


def test_text_outranks_the_hint_about_memory():
    found = gpudoctor.explain(
        "ResourceExhaustedError: out/cache_0.data; No space left on device\n"
        "Hint: If you want to see a list of allocated tensors when OOM happens, add report_tensor_allocations_upon_oom"
    )
    assert (found.cause, found.headline) == (CAUSE, "The disk is full, so `out/cache_0.data` cannot be written")


def test_near_miss():
    assert gpudoctor.explain("OSError: [Errno 28] No space left on device") is None


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_file_is_written_elsewhere(notebook):
    found = broken(
        notebook,
        CAUSE,
        "os.symlink('/dev/full', 'a.tfrec')\nTARGET = 'a.tfrec'",
        "with tf.io.TFRecordWriter(TARGET) as writer:\n    writer.write(bytes(100_000))",
        confidence="likely",
    )
    assert found.headline == "There is no space left to write `a.tfrec`"
    notebook.apply(found)
    assert notebook.value("os.path.getsize(TARGET)") == 100_016


def test_a_file_cache_is_taken_out(notebook):
    # No test can fill a disk, so the pipeline raises what the cache's writer would.
    found = broken(
        notebook,
        CAUSE,
        "ds = tf.data.Dataset.range(4).cache('train_cache').batch(2)",
        "def read(dataset):\n"
        "    if 'Cache' in type(dataset._input_dataset).__name__:\n"
        "        raise tf.errors.ResourceExhaustedError(None, None, 'train_cache_0.data; No space left on device')\n"
        "    return len(list(dataset))",
        "batches = read(ds)",
        confidence="likely",
    )
    assert "ds = tf.data.Dataset.range(4).batch(2)" in found.fixes[0].code
    notebook.apply(found)
    assert notebook.value("batches") == 2


EXCERPTS = [
    "UnknownError: Failed to WriteFile: out/m.data.tempstate12 : There is not enough space on the disk.",
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == CAUSE


WORDINGS = [
    "ResourceExhaustedError: out/ckpt.tempstate41\n\t [[{{node save/SaveV2}}]]",
]


@pytest.mark.parametrize("text", WORDINGS)
def test_a_wording_names_it_however_it_is_quoted(text):
    assert_named_however_quoted(text, CAUSE)
