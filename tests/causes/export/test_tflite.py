import pytest
from gpu_errors import cause_of
from scenarios import Scenario, each

CAUSE = "export.tflite"
SETUP = """
Converter = tf.lite.TFLiteConverter
dense = stack((4,), layers.Dense(2))

def run_lite(flat, batch):
    lite = tf.lite.Interpreter(model_content=flat)
    lite.allocate_tensors()
    lite.set_tensor(lite.get_input_details()[0]["index"], batch)
    lite.invoke()
    return lite.get_tensor(lite.get_output_details()[0]["index"])
"""
INTERPRETER = "lite = tf.lite.Interpreter(model_content=Converter.from_keras_model(dense).convert())\n"
READ_OUT = '\nlite.invoke()\nout = lite.get_tensor(lite.get_output_details()[0]["index"])'
SCENARIOS = {
    "recurrent_layer_with_an_open_batch": Scenario(
        """
        model = stack((4, 1), layers.LSTM(2))
        --
        converter = Converter.from_keras_model(model)
        flat = converter.convert()
        """,
        "recurrent|one sample at a time|Flex delegate",
        "np.allclose(run_lite(flat, X[:1, :, None]), model(X[:1, :, None]), atol=1e-5)",
        SETUP,
        keras=3,
        confidence="likely",
    ),
    "op_that_only_tensorflow_has": Scenario(
        """
        model = stack((4,), layers.Reshape((2, 2)), layers.Lambda(lambda m: tf.linalg.inv(m)))
        --
        flat = Converter.from_keras_model(model).convert()
        """,
        "Flex delegate",
        'b"FlexMatrixInverse" in flat',
        SETUP,
        confidence="likely",
    ),
    "keras_file_as_a_saved_model": Scenario(
        """
        dense.save("dense.keras")
        --
        flat = Converter.from_saved_model("dense.keras").convert()
        """,
        "`dense.keras`",
        "np.allclose(run_lite(flat, X[:1]), dense(X[:1]), atol=1e-5)",
        SETUP,
        confidence="likely",
    ),
    "calibration_with_float64_rows": Scenario(
        """
        def samples():
            for row in X.astype("float64"):
                yield [row]
        --
        converter = Converter.from_keras_model(dense)
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = samples
        flat = converter.convert()
        """,
        "float64",
        "np.allclose(run_lite(flat, X[:1]), dense(X[:1]), atol=0.05)",
        SETUP,
    ),
    "calibration_with_bare_rows": Scenario(
        """
        def samples():
            for row in X:
                yield row
        --
        converter = Converter.from_keras_model(dense)
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = samples
        flat = converter.convert()
        """,
        "float32 of shape (4,)",
        "np.allclose(run_lite(flat, X[:1]), dense(X[:1]), atol=0.05)",
        SETUP,
    ),
    "one_float64_row_and_no_allocation": Scenario(
        f'{INTERPRETER}row = X[0].astype("float64")\n--\nlite.set_tensor(0, row){READ_OUT}',
        "float32",
        "np.allclose(out, dense(X[:1]), atol=1e-5)",
        SETUP,
    ),
    "a_whole_batch": Scenario(
        f"{INTERPRETER}lite.allocate_tensors()\n--\nlite.set_tensor(0, X){READ_OUT}",
        "(1, 4)|(20, 4)",
        "np.allclose(out, dense(X), atol=1e-5)",
        SETUP,
    ),
}


@each(SCENARIOS)
def test_the_converted_model_gives_the_results_of_the_original(notebook, scenario):
    scenario.play(notebook, CAUSE)


@pytest.mark.parametrize(
    "text",
    [
        "ValueError: For full integer quantization, a `representative_dataset` must be specified.",
        "ConverterError: <unknown>:0: error: loc(\"f\"): 'tf.PyFunc' op is neither a custom op nor a flex op",
        "RuntimeError: Encountered unresolved custom op: Sin2.",
        "ValueError: Didn't find op for builtin opcode 'FULLY_CONNECTED' version '12'.",
    ],
)
def test_it_is_named_from_the_text(text):
    assert cause_of(text) == CAUSE
