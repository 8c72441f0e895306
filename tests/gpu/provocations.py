"""Cells that make a GPU fail for real. They read `BYTES`, the GPU's size, and `JIT`."""

from dataclasses import dataclass

FRAMEWORKS = ("tensorflow", "jax", "torch")
SEES_A_GPU = {
    "tensorflow": "import tensorflow as tf; assert tf.config.list_physical_devices('GPU')",
    "jax": "import jax; assert jax.devices()[0].platform == 'gpu'",
    "torch": "import torch; assert torch.cuda.is_available()",
}
_FILL = {
    "tensorflow": "import tensorflow as tf\nblock = tf.random.uniform((rows, 512, 512))",
    "jax": "import jax.numpy as jnp\nblock = jnp.ones((rows, 512, 512)).block_until_ready()",
    "torch": "import torch\nblock = torch.ones((rows, 512, 512), device='cuda')",
}
_KERAS = "import numpy as np\nimport keras\nfrom keras import layers"
_WIDE_MODEL = """
batch_size = 2 * BYTES // 2**26 + 1
images = np.zeros((batch_size, 256, 256, 1), "float32")
model = keras.Sequential([
    keras.Input((256, 256, 1)),
    layers.Conv2D(256, 3, padding="same", activation="relu"),  # 64 MiB for each image
    layers.Conv2D(1, 3),
    layers.GlobalAveragePooling2D(),
])
model.compile("sgd", "mse")
"""
_CLASSIFIER = """
ids = np.arange(64).reshape(16, 4) % {ids}
labels = np.arange(16) % {classes}
model = keras.Sequential([keras.Input((4,)), layers.Embedding(10, 4), layers.Flatten(), layers.Dense(3, "softmax")])
model.compile("sgd", "sparse_categorical_crossentropy", jit_compile=JIT)
"""
_FIT = "history = model.fit(ids, labels, verbose=0)"
_BAD_INDEX = "import torch\ntable = torch.nn.Embedding(10, 4).cuda()\ntable(torch.tensor([12]).cuda()).cpu()"


@dataclass(frozen=True)
class Provocation:
    name: str
    framework: str
    cells: tuple[str, ...]  # the last one goes wrong
    causes: tuple[str, ...]  # those that are right in the kernel
    from_text: tuple[str, ...] = ()  # those that are right from the error alone; none if nothing is raised
    has_a_holder: bool = False  # another process takes most of the GPU first

    @property
    def id(self):
        return f"{self.framework}-{self.name}"

    @property
    def needs_keras(self):
        return _KERAS in self.cells


def provocations(framework):
    too_large, taken = ("memory.gpu-oom",), ("memory.gpu-unavailable",)
    fill, fit = _FILL[framework], "model.fit(images, np.zeros(batch_size), batch_size=batch_size, verbose=0)"
    yield Provocation("tensor-too-large", framework, ("rows = 2 * BYTES // 2**20", fill), too_large, too_large)
    yield Provocation("batch-too-large", framework, (_KERAS, _WIDE_MODEL, fit), too_large, too_large)
    would_fit = ("rows = BYTES * 6 // 10 // 2**20", fill)
    yield Provocation("held-by-another", framework, would_fit, taken, taken + too_large, has_a_holder=True)
    if framework == "torch":
        causes = ("cuda.kernel-fault", "model.index-out-of-range")
        yield Provocation("device-side-assert", framework, (_BAD_INDEX,), causes, causes)
        return
    bad_labels, bad_ids = _CLASSIFIER.format(ids=10, classes=4), _CLASSIFIER.format(ids=13, classes=3)
    yield Provocation("xla-label", framework, (_KERAS, bad_labels, _FIT), ("model.label-out-of-range",))
    yield Provocation("xla-index", framework, (_KERAS, bad_ids, _FIT), ("model.index-out-of-range",))
