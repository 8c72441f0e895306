# cause: model.op-shape, model.input-shape
# mentions: 4, 8
# %%
# stands in for the attached data set
import os
import numpy as np
import pandas as pd
_g = np.random.default_rng(9)
_proto = _g.random((4, 12, 12)) > .6
_y = _g.permutation(np.arange(240) % 4)
_x = (_proto[_y] * 180 + _g.integers(0, 70, (240, 12, 12))).astype('uint8')
np.savez('glyphs.npz', x_train=_x[:192], y_train=_y[:192], x_test=_x[192:], y_test=_y[192:])
# %%
import tensorflow as tf
from tensorflow.keras.layers import Input, Conv2D, BatchNormalization, Activation, Add, GlobalAveragePooling2D, Dense
from tensorflow.keras.models import Model
tf.keras.utils.set_random_seed(0)
STAGES = [(4, 1), (8, 2)]  # filters, stride
# %%
archive = np.load('glyphs.npz')
X_train = np.expand_dims(archive['x_train'], -1) / 255.
X_test = np.expand_dims(archive['x_test'], -1) / 255.
Y_train = tf.keras.utils.to_categorical(archive['y_train'])
Y_test = tf.keras.utils.to_categorical(archive['y_test'])
print('number of training examples = ' + str(X_train.shape[0]))
# %%
def residual_block(X, filters, stride, stage):
    X_shortcut = X
    X = Conv2D(filters, (3, 3), strides=stride, padding='same', name=f'res{stage}_a')(X)
    X = Activation('relu')(BatchNormalization()(X))
    X = Conv2D(filters, (3, 3), padding='same', name=f'res{stage}_b')(X)
    X = Add()([X, X_shortcut])
    return Activation('relu')(X)
# %%
def TinyResNet(input_shape=(12, 12, 1), classes=4):
    X_input = Input(input_shape)
    X = Conv2D(4, (3, 3), padding='same', activation='relu')(X_input)
    for stage, (filters, stride) in enumerate(STAGES, 1):
        X = residual_block(X, filters, stride, stage)
    X = GlobalAveragePooling2D()(X)
    return Model(inputs=X_input, outputs=Dense(classes, activation='softmax')(X), name='TinyResNet')
# %%
model = TinyResNet()
model.compile(optimizer='adam', loss='categorical_crossentropy', metrics=['accuracy'])
history = model.fit(X_train, Y_train, validation_data=(X_test, Y_test), epochs=2, batch_size=32, verbose=0)
# %% repair
def residual_block(X, filters, stride, stage):
    X_shortcut = X
    X = Conv2D(filters, (3, 3), strides=stride, padding='same', name=f'res{stage}_a')(X)
    X = Activation('relu')(BatchNormalization()(X))
    X = Conv2D(filters, (3, 3), padding='same', name=f'res{stage}_b')(X)
    if X_shortcut.shape[1:] != X.shape[1:]:
        X_shortcut = Conv2D(filters, 1, strides=stride)(X_shortcut)
    X = Add()([X, X_shortcut])
    return Activation('relu')(X)
model = TinyResNet()
model.compile(optimizer='adam', loss='categorical_crossentropy', metrics=['accuracy'])
history = model.fit(X_train, Y_train, validation_data=(X_test, Y_test), epochs=2, batch_size=32, verbose=0)
# %% check
assert len(history.history['val_loss']) == 2 and sum(isinstance(_l, Add) for _l in model.layers) == 2, 'a shortcut was dropped'
assert tuple(model.get_layer('res2_b').output.shape[1:]) == (6, 6, 8), 'the second stage changed'
