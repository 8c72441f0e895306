"""A trial's forecasts against the real run, on five healthy notebooks under the limited allocator.

python benchmarks/trial.py [NAME…]
"""

import re
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from table import finish, row

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from kernels import IMPORTS, LIMITED_MEMORY, Kernel

NOTEBOOKS = {
    "table": (
        """
        x, y = rng.random((20_000, 60), "float32"), rng.integers(0, 2, 20_000)
        model = keras.Sequential([keras.Input((60,)), layers.Dense(256, "relu"), layers.Dense(1, "sigmoid")])
        model.compile("adam", "binary_crossentropy", metrics=["accuracy"])
        """,
        "model.fit(x, y, batch_size=64, epochs=40, validation_split=0.2, verbose=0)",
    ),
    "images": (
        """
        x, y = rng.integers(0, 255, (3000, 32, 32, 3), "uint8"), rng.integers(0, 10, 3000)
        data = tf.data.Dataset.from_tensor_slices((x, y)).shuffle(1000)
        data = data.map(lambda image, label: (tf.image.random_flip_left_right(image / 255), label))
        data = data.batch(64).prefetch(1)
        blocks = [layers.Conv2D(16, 3, activation="relu"), layers.MaxPool2D(), layers.Conv2D(32, 3, 2)]
        model = keras.Sequential([keras.Input((32, 32, 3)), *blocks, layers.Flatten(), layers.Dense(10, "softmax")])
        model.compile("adam", "sparse_categorical_crossentropy")
        """,
        "model.fit(data, epochs=15, callbacks=[keras.callbacks.ModelCheckpoint('last.keras')], verbose=0)",
    ),
    "text": (
        """
        x, y = rng.integers(0, 5000, (4000, 60)), rng.integers(0, 2, 4000)
        model = keras.Sequential([layers.Embedding(5000, 32), layers.LSTM(32), layers.Dense(1, "sigmoid")])
        model.compile("rmsprop", "binary_crossentropy")
        """,
        "model.fit(x, y, epochs=12, validation_data=(x[:500], y[:500]), verbose=0)\nmodel.predict(x, verbose=0)",
    ),
    "folds": (
        "x, y = rng.random((9000, 200), 'float32'), rng.random(9000)",
        """for fold in range(3):
    held_out = np.arange(len(x)) % 3 == fold
    model = keras.Sequential([keras.Input((200,)), layers.Dense(512, "relu"), layers.Dense(1)])
    model.compile("adam", "mse")
    model.fit(x[~held_out], y[~held_out], epochs=20, verbose=0)
    scores = model.predict(x[held_out], verbose=0)""",
    ),
    "own loop": (
        """
        data = tf.data.Dataset.from_tensor_slices(rng.random((8000, 784), "float32")).shuffle(1000).batch(128)
        model = keras.Sequential([keras.Input((784,)), layers.Dense(256, "relu"), layers.Dense(784)])
        optimizer = keras.optimizers.Adam()
        @tf.function
        def step(rows):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean((model(rows) - rows) ** 2)
            optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_weights), model.trainable_weights))
        """,
        "for epoch in range(50):\n    for rows in data:\n        step(rows)",
    ),
}
UNITS = {"second": 1, "minute": 60, "hour": 3600, "bytes": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}


def forecast(card, label):
    [said] = (each.text for each in card.evidence if each.label == label)
    number, unit = re.search(rf"([\d.]+) ({'|'.join(UNITS)})", said).groups()
    return float(number) * UNITS[unit]


def timed(kernel, cell):
    began = time.perf_counter()
    kernel.run(cell)
    return time.perf_counter() - began


for name in sys.argv[1:] or NOTEBOOKS:
    setup, cell = NOTEBOOKS[name]
    with tempfile.TemporaryDirectory() as folder, closing(Kernel(folder, LIMITED_MEMORY)) as kernel:
        kernel.run("%load_ext gpudoctor", IMPORTS, setup)
        trial_seconds = timed(kernel, f"%%gpudoctor trial\n{cell}")
        card = kernel.last()
        kernel.run("tf.config.experimental.reset_memory_stats('CPU:0')")
        seconds = timed(kernel, cell)
        peak = kernel.value("tf.config.experimental.get_memory_info('CPU:0')['peak']")
    detail = f"a run of {seconds:.0f} s, tried in {trial_seconds:.0f} s"
    row(f"{name}: forecast time / real", forecast(card, "Time") / seconds, detail, at_least=0.7, at_most=1.3)
    memory = forecast(card, "Memory") / peak
    row(f"{name}: forecast peak memory / real", memory, f"{peak / 2**20:.1f} MiB", at_least=0.85, at_most=1.15)
finish()
