import numpy as np
import pytest

from gpudoctor.core.budget import Budget
from gpudoctor.probes.data import columns
from gpudoctor.probes.labels import read_labels
from gpudoctor.probes.shapes import fits


def read(values):
    return read_labels(columns(np.array(values), "y")[0], Budget(2))


def test_class_ids_are_counted():
    labels = read([1.0, 3.0, 3.0])
    assert (labels.classes, labels.outside(3), labels.are_ids, labels.complete) == ([1, 3], 2, True, True)


@pytest.mark.parametrize("values", [[0, 0.5], [0, np.nan]])
def test_fractions_and_nan_are_no_ids(values):
    assert not read(values).are_ids


def test_one_hot_rows_are_told_from_several_labels():
    assert read([[0, 1], [1, 0]]).one_hot
    assert not read([[1, 1], [1, 0]]).one_hot


def test_strings_are_not_read():
    assert read(["cat", "dog"]) is None


def test_an_unknown_size_fits_any():
    assert fits((None, 3), (8, 3))
    assert not fits((None, 3), (8, 3, 1))


def test_labels_are_read_behind_a_random_map_but_not_behind_one_that_changes_them(notebook):
    notebook.run(
        """
        from gpudoctor.core.budget import Budget
        from gpudoctor.probes.data import inputs_and_labels
        from gpudoctor.probes.labels import read_labels
        def classes(ds):
            return read_labels(inputs_and_labels(ds, None)[1][0], Budget(20)).classes
        ds = tf.data.Dataset.from_tensor_slices((np.zeros(3, "float32"), [1, 2, 3]))
        """
    )
    assert notebook.value("classes(ds.map(lambda x, y: (x + tf.random.normal([]), y)).batch(2))") == [1, 2, 3]
    assert notebook.value("classes(ds.map(lambda x, y: (x, y * 2)).batch(2))") == [2, 4, 6]
