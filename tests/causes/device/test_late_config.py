import pytest

import gpudoctor

CAUSE = "device.late-config"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("RuntimeError: Virtual devices cannot be modified after being initialized", "memory limits"),
        ("ValueError: Memory growth cannot differ between GPU devices", "some GPUs"),
    ],
)
def test_fires(text, said):
    diagnosis = gpudoctor.explain(text)
    assert diagnosis.cause == CAUSE
    assert said in diagnosis.headline


@pytest.mark.parametrize(
    "text",
    [
        "RuntimeError: The pool cannot be modified after initialization",
    ],
)
def test_near_miss(text):
    assert getattr(gpudoctor.explain(text), "cause", None) != CAUSE


def test_the_fix_moves_the_setting_up_for_a_new_kernel(notebook, start_kernel):
    diagnosis = notebook.diagnose(
        "THREADS = 3\ntf.ones(2)", "tf.config.threading.set_inter_op_parallelism_threads(THREADS)"
    )
    (fix,) = diagnosis.fixes
    assert diagnosis.cause == CAUSE and "tf.ones(2)" in diagnosis.text
    assert not fix.code and "Restart and Run All" in fix.runs
    restarted = start_kernel()
    restarted.run(*(edit.new for edit in fix.edits))
    assert restarted.value("tf.config.threading.get_inter_op_parallelism_threads()") == 3


def test_memory_growth_on_one_of_two_gpus(start_kernel):
    """TensorFlow is told of two GPUs that are not there. It checks their settings before it looks for them."""
    kernel = start_kernel()
    diagnosis = kernel.diagnose(
        """
        %load_ext gpudoctor
        import tensorflow as tf
        from tensorflow.python.eager import context
        tf.config.list_physical_devices()
        gpus = [tf.config.PhysicalDevice(f"/physical_device:GPU:{it}", "GPU") for it in range(2)]
        context.context()._physical_devices += gpus
        context.context()._visible_device_list += gpus
        context.context()._memory_growth_map = dict.fromkeys(gpus)
        """,
        "tf.config.experimental.set_memory_growth(gpus[0], True)",
        "options = context.context().config.gpu_options",
    )
    assert (diagnosis.cause, diagnosis.confidence) == (CAUSE, "likely")
    kernel.apply(diagnosis)
    assert kernel.value("options.allow_growth")
