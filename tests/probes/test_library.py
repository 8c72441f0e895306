def test_keras_is_found_before_tf_keras_is_touched(start_kernel):
    kernel = start_kernel()
    found = kernel.diagnose(
        "%load_ext gpudoctor\nimport numpy as np\nimport keras",
        "model = keras.Sequential([keras.layers.Dense(1)])\nmodel.compile('sgd', 'mse', metrics=['mae'])",
        "run = model.fit(np.ones((2, 1)), np.ones(2), verbose=0)",
        "best = min(run.history['mean_absolute_error'])",
    )
    assert found.fixes[0].edits[0].new == "best = min(run.history['mae'])"
