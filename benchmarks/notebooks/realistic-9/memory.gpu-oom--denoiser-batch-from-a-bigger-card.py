# cause: memory.gpu-oom, memory.host-oom
# env: TF_ENABLE_ONEDNN_OPTS=0, TF_CPU_ALLOCATOR_USE_BFC=true, TF_CPU_BFC_MEM_LIMIT_IN_MB=150
# %%
# stands in for the attached data set
import numpy as np
_g = np.random.default_rng(9)
np.save('scans.npy', np.kron(_g.integers(0, 2, (144, 12, 12)), np.ones((8, 8))).astype('uint8') * 255)
# %%
import tensorflow as tf
from tensorflow.keras import layers, Model
config = dict(batch_size=128, epochs=1, filters=48, noise=0.2, lr=1e-3)
tf.keras.utils.set_random_seed(0)
# %%
clean = np.load('scans.npy')[..., None].astype('float32') / 255
noisy = np.clip(clean + config['noise'] * np.random.normal(size=clean.shape), 0, 1).astype('float32')
print(clean.shape, f'{clean.nbytes / 1e6:.1f} MB')
# %%
def pipeline(x, y, shuffle=False):
    ds = tf.data.Dataset.from_tensor_slices((x, y))
    if shuffle:
        ds = ds.shuffle(len(x))
    return ds.batch(config['batch_size'])

train_ds = pipeline(noisy[:128], clean[:128], shuffle=True)
val_ds = pipeline(noisy[128:], clean[128:])
# %%
def make_denoiser(filters):
    page = layers.Input((96, 96, 1))
    x = layers.Conv2D(filters, 3, padding='same', activation='relu', name='features')(page)
    x = layers.MaxPooling2D(2)(x)
    x = layers.Conv2D(4, 1, activation='relu')(x)
    x = layers.UpSampling2D(2)(x)
    return Model(page, layers.Conv2D(1, 3, padding='same', activation='sigmoid')(x))

autoencoder = make_denoiser(config['filters'])
autoencoder.compile(tf.keras.optimizers.Adam(config['lr']), 'binary_crossentropy')
autoencoder.summary()
# %%
history = autoencoder.fit(train_ds, validation_data=val_ds, epochs=config['epochs'], verbose=0)
restored = autoencoder.predict(val_ds, verbose=0)
psnr = float(tf.reduce_mean(tf.image.psnr(restored, clean[128:], 1.0)))
# %% repair
config['batch_size'] = 8
def pipeline(x, y, shuffle=False):
    ds = tf.data.Dataset.from_tensor_slices((x, y))
    if shuffle:
        ds = ds.shuffle(len(x))
    return ds.batch(config['batch_size'])

train_ds = pipeline(noisy[:128], clean[:128], shuffle=True)
val_ds = pipeline(noisy[128:], clean[128:])
history = autoencoder.fit(train_ds, validation_data=val_ds, epochs=config['epochs'], verbose=0)
restored = autoencoder.predict(val_ds, verbose=0)
psnr = float(tf.reduce_mean(tf.image.psnr(restored, clean[128:], 1.0)))
# %% check
assert restored.shape == (16, 96, 96, 1) and np.isfinite(psnr) and len(history.history['val_loss']) == 1
assert autoencoder.get_layer('features').filters == 48 and sum(len(_x) for _x, _ in train_ds) == 128
