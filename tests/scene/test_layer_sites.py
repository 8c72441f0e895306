def test_a_width_that_a_hidden_layer_shares_changes_only_at_the_output(notebook):
    diagnosis = notebook.diagnose(
        "n = 2\nmodel = keras.Sequential([keras.Input((4,)), layers.Dense(n), layers.Dense(n)])",
        "model.compile('adam', 'mse')\nmodel.fit(np.ones((5, 4)), np.ones((5, 3)))",
    )
    notebook.apply(diagnosis)
    assert notebook.value("[n, *(it.units for it in model.layers)]") == [2, 2, 3]


def test_one_setting_for_two_sizes_that_now_differ_is_left_alone(notebook):
    diagnosis = notebook.diagnose(
        "side = 4\nmodel = keras.Sequential([keras.Input((side, side)), layers.Flatten(), layers.Dense(1)])",
        "model.compile('adam', 'mse')\nmodel.fit(np.ones((5, 4, 6)), np.ones(5))",
    )
    notebook.apply(diagnosis)
    assert notebook.value("[side, *model.input_shape]") == [4, None, 4, 6]
