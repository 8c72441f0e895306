# cause: model.label-out-of-range
# %%
import keras
import numpy as np

source = np.random.default_rng(2)
np.save("legal_vectors.npy", source.normal(size=(40, 6)).astype("float32"))
clauses = source.integers(0, 40, (64, 5))
clause_kind = np.arange(64) % 6
# %%
tokens = keras.Input((5,), dtype="int32")
pooled = keras.layers.GlobalAveragePooling1D()(keras.layers.Embedding(40, 6, name="vectors")(tokens))
reader = keras.Model(tokens, keras.layers.Dense(5, activation="softmax")(pooled))
# %%
for layer in reader.layers:
    if layer.name == "vectors":
        layer.embeddings.assign(np.load("legal_vectors.npy"))
        layer.trainable = False
# %%
reader.compile("adam", "sparse_categorical_crossentropy")
fitted = reader.fit(clauses, clause_kind, epochs=2, verbose=0)
# %% repair
reader = keras.Model(tokens, keras.layers.Dense(6, activation="softmax")(pooled))
reader.compile("adam", "sparse_categorical_crossentropy")
fitted = reader.fit(clauses, clause_kind, epochs=2, verbose=0)
# %% check
assert reader.output_shape[-1] == 6 and np.isfinite(fitted.history["loss"]).all()
assert np.array_equal(reader.get_layer("vectors").get_weights()[0], np.load("legal_vectors.npy")), "the word vectors were lost or unfrozen"
