# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
masks = rng.integers(0, 3, (32, 8, 8)).astype('uint8')
images = (np.eye(3)[masks] + rng.normal(0, .2, (32, 8, 8, 3))).astype('float32')
masks[:, 0, :] = 255; masks[:, :, -1] = 255  # unlabelled border
ds = tf.data.Dataset.from_tensor_slices((images, masks.astype('int32'))).batch(8)
model = keras.Sequential([keras.Input((8, 8, 3)), layers.Conv2D(8, 1, activation='relu'), layers.Conv2D(3, 1)])
model.compile(keras.optimizers.Adam(.03), keras.losses.SparseCategoricalCrossentropy(from_logits=True, ignore_class=255),
              metrics=[keras.metrics.MeanIoU(3, ignore_class=255, sparse_y_pred=False)])
# %%
history = model.fit(ds, epochs=4, verbose=0)
print(model.evaluate(images, masks.astype('int32'), verbose=0))
