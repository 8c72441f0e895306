"""Small but real models of many kinds, each with the shape of one example and its loss."""

import numpy as np
import tensorflow as tf
from tensorflow import keras

layers = keras.layers
CLASSES = 10
WORDS = 2000


def head(inputs, features):
    return keras.Model(inputs, layers.Dense(CLASSES, activation="softmax", dtype="float32")(features))


def mlp():
    stack = [part for _ in range(3) for part in (layers.Dense(512, activation="relu"), layers.Dropout(0.2))]
    return keras.Sequential([keras.Input((256,)), *stack, layers.Dense(CLASSES, activation="softmax")])


def vgg():
    inputs = x = keras.Input((48, 48, 3))
    for filters in (16, 32):
        x = layers.Conv2D(filters, 3, padding="same", activation="relu")(x)
        x = layers.Conv2D(filters, 3, padding="same", activation="relu")(x)
        x = layers.MaxPooling2D()(x)
    return head(inputs, layers.Dense(32, activation="relu")(layers.Flatten()(x)))


def wide_convolution():
    inputs = keras.Input((48, 48, 1))
    return head(inputs, layers.GlobalAveragePooling2D()(layers.Conv2D(64, 3, activation="relu")(inputs)))


def resnet():
    inputs = keras.Input((32, 32, 3))
    x = layers.Conv2D(16, 3, padding="same")(inputs)
    for _ in range(3):
        branch = layers.ReLU()(layers.BatchNormalization()(layers.Conv2D(16, 3, padding="same")(x)))
        branch = layers.BatchNormalization()(layers.Conv2D(16, 3, padding="same")(branch))
        x = layers.ReLU()(layers.Add()([x, branch]))
    return head(inputs, layers.GlobalAveragePooling2D()(x))


def inverted_residuals():
    """EfficientNet's block, with open axes as in `keras.applications`."""
    inputs = keras.Input((None, None, 3))
    x = layers.Conv2D(8, 3, strides=2, padding="same")(inputs)
    for _ in range(2):
        wide = layers.Activation("swish")(layers.BatchNormalization()(layers.Conv2D(48, 1)(x)))
        wide = layers.Activation("swish")(layers.BatchNormalization()(layers.DepthwiseConv2D(3, padding="same")(wide)))
        gate = layers.Conv2D(48, 1, activation="sigmoid")(layers.GlobalAveragePooling2D(keepdims=True)(wide))
        x = layers.Add()([x, layers.BatchNormalization()(layers.Conv2D(8, 1)(layers.Multiply()([wide, gate])))])
    return keras.Model(inputs, x)


def on_a_backbone(backbone, trainable):
    backbone.trainable = trainable
    inputs = keras.Input((64, 64, 3))
    return head(inputs, layers.GlobalAveragePooling2D()(backbone(inputs)))


def mobilenet(trainable):
    return on_a_backbone(keras.applications.MobileNetV2((64, 64, 3), 0.35, False, None), trainable)


def half_frozen():
    model = resnet()
    for layer in model.layers[: len(model.layers) // 2]:
        layer.trainable = False
    return model


def unet():
    inputs = x = keras.Input((48, 48, 3))
    skips = []
    for filters in (8, 16):
        skips.append(layers.Conv2D(filters, 3, padding="same", activation="relu")(x))
        x = layers.MaxPooling2D()(skips[-1])
    for skip in reversed(skips):
        x = layers.Conv2DTranspose(skip.shape[-1], 2, strides=2)(x)
        x = layers.Conv2D(skip.shape[-1], 3, padding="same", activation="relu")(layers.Concatenate()([x, skip]))
    return keras.Model(inputs, layers.Conv2D(CLASSES, 1, activation="softmax")(x))


def separable():
    inputs = x = keras.Input((48, 48, 3))
    for filters in (32, 32, 64):
        x = layers.LeakyReLU()(layers.SeparableConv2D(filters, 3, padding="same")(x))
    return head(inputs, layers.GlobalMaxPooling2D()(x))


def recurrent(*stack):
    return keras.Sequential([keras.Input((60, 8)), *stack, layers.Dense(CLASSES, activation="softmax")])


def text_convolution():
    inputs = keras.Input((200,), dtype="int32")
    x = layers.Conv1D(64, 5, activation="relu")(layers.Dropout(0.2)(layers.Embedding(WORDS, 64)(inputs)))
    return head(inputs, layers.GlobalMaxPooling1D()(x))


class Block(layers.Layer):
    def __init__(self, dropout=0.0):
        super().__init__()
        self.attention = layers.MultiHeadAttention(4, 8, dropout=dropout)
        self.wide, self.narrow = layers.Dense(128, activation="gelu"), layers.Dense(32)
        self.first_norm, self.second_norm = layers.LayerNormalization(), layers.LayerNormalization()

    def call(self, x):
        x = self.first_norm(x + self.attention(x, x))
        return self.second_norm(x + self.narrow(self.wide(x)))


def transformer(length, dropout=0.0):
    inputs = keras.Input((length,), dtype="int32")
    x = Block(dropout)(Block(dropout)(layers.Embedding(WORDS, 32)(inputs)))
    return head(inputs, layers.GlobalAveragePooling1D()(x))


def language_model():
    inputs = keras.Input((32,), dtype="int32")
    return keras.Model(inputs, layers.Dense(WORDS, activation="softmax")(Block()(layers.Embedding(WORDS, 32)(inputs))))


def video():
    frame = keras.Sequential([layers.Conv2D(16, 3, activation="relu"), layers.GlobalAveragePooling2D()])
    inputs = keras.Input((6, 32, 32, 1))
    return head(inputs, layers.GRU(16)(layers.TimeDistributed(frame)(inputs)))


def convolutional_lstm():
    inputs = keras.Input((6, 16, 16, 1))
    return head(inputs, layers.GlobalAveragePooling2D()(layers.ConvLSTM2D(8, 3, padding="same")(inputs)))


class Subclassed(keras.Model):
    example_shape = (48, 48, 3)

    def __init__(self):
        super().__init__()
        self.convolutions = [layers.Conv2D(filters, 3, activation="relu") for filters in (32, 32)]
        self.pool, self.scores = layers.GlobalAveragePooling2D(), layers.Dense(CLASSES, activation="softmax")

    def call(self, x):
        for convolution in self.convolutions:
            x = convolution(x)
        return self.scores(self.pool(x))


def in_mixed_precision(build):
    keras.mixed_precision.set_global_policy("mixed_bfloat16")
    try:
        return build()
    finally:
        keras.mixed_precision.set_global_policy("float32")


ARCHITECTURES = {
    "MLP": mlp,
    "one wide convolution": wide_convolution,
    "VGG": vgg,
    "ResNet": resnet,
    "ResNet, half frozen": half_frozen,
    "EfficientNet blocks": lambda: on_a_backbone(inverted_residuals(), True),
    "EfficientNet blocks, frozen": lambda: on_a_backbone(inverted_residuals(), False),
    "MobileNetV2": lambda: mobilenet(True),
    "MobileNetV2, frozen": lambda: mobilenet(False),
    "U-Net": unet,
    "separable convolutions": separable,
    "subclassed CNN": Subclassed,
    "stacked LSTM": lambda: recurrent(layers.LSTM(32, return_sequences=True), layers.LSTM(32)),
    "bidirectional GRU": lambda: recurrent(layers.Bidirectional(layers.GRU(32))),
    "simple RNN": lambda: recurrent(layers.SimpleRNN(64)),
    "ConvLSTM": convolutional_lstm,
    "CNN over frames": video,
    "text CNN": text_convolution,
    "transformer, 32 tokens": lambda: transformer(32),
    "transformer, 192 tokens": lambda: transformer(192),
    "transformer with dropout": lambda: transformer(192, 0.1),
    "transformer, mixed precision": lambda: in_mixed_precision(lambda: transformer(64)),
    "MLP, mixed precision": lambda: in_mixed_precision(mlp),
    "language model": language_model,
}


def batch_for(model, rows):
    """A pipeline that makes one batch of zeros, so that no array of it lies in the allocator beforehand."""
    shape = getattr(model, "example_shape", None) or tuple(model.inputs[0].shape[1:])
    dtype = "float32" if hasattr(model, "example_shape") else model.inputs[0].dtype
    labels = tuple(model(np.zeros((1, *shape))).shape[1:-1])
    return tf.data.Dataset.from_tensors(rows).map(
        lambda count: (tf.zeros((count, *shape), dtype), tf.zeros((count, *labels), "int32"))
    )
