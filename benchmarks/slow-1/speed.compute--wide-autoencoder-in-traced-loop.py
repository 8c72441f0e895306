# cause: speed.compute
# %%
import numpy as np
import tensorflow as tf
import keras

spectra = np.random.default_rng(14).random((2048, 1024), dtype='float32')
feed = tf.data.Dataset.from_tensor_slices(spectra).shuffle(2048).batch(512).prefetch(1)
# %%
denoiser = keras.Sequential([keras.Input((1024,))] + [keras.layers.Dense(w, activation='relu') for w in (1536, 1536, 1536)] + [keras.layers.Dense(1024)])
opt = keras.optimizers.SGD(0.01, momentum=0.9)
opt.build(denoiser.trainable_variables)

@tf.function
def train_step(clean):
    noisy = clean + tf.random.normal(tf.shape(clean), stddev=0.1)
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(denoiser(noisy, training=True) - clean))
    opt.apply_gradients(zip(tape.gradient(loss, denoiser.trainable_variables), denoiser.trainable_variables))
    return loss
# %%
losses = []
for epoch in range(6):
    for clean in feed:
        losses.append(float(train_step(clean)))
    print(f'epoch {epoch}: {losses[-1]:.4f}')
