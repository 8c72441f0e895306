"""What TensorFlow 2 and Keras 3 renamed or removed, and what stands in its place."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path


def _pairs(text: str) -> dict[str, str]:
    """ "old=new other" → {"old": "new", "other": ""}."""
    return {old: new for old, _, new in (entry.partition("=") for entry in text.split())}


# Successors that are new functions, and take the usual arguments of the old ones.
_TF1_SUCCESSORS = """
    set_random_seed=random.set_seed random.set_random_seed=random.set_seed image.resize_images=image.resize
    parse_single_example=io.parse_single_example parse_example=io.parse_example decode_raw=io.decode_raw
    string_to_number=strings.to_number multinomial=random.categorical arg_max=argmax arg_min=argmin
    confusion_matrix=math.confusion_matrix count_nonzero=math.count_nonzero check_numerics=debugging.check_numerics
    nn.softmax_cross_entropy_with_logits_v2=nn.softmax_cross_entropy_with_logits mul=multiply sub=subtract neg=negative
    pack=stack unpack=unstack select=where gfile.GFile=io.gfile.GFile gfile.Open=io.gfile.GFile
    gfile.FastGFile=io.gfile.GFile gfile.Exists=io.gfile.exists gfile.Glob=io.gfile.glob
    gfile.ListDirectory=io.gfile.listdir python_io.TFRecordWriter=io.TFRecordWriter py_func=numpy_function
    gfile.MakeDirs=io.gfile.makedirs contrib examples estimator
    contrib.layers.xavier_initializer=keras.initializers.GlorotUniform
"""
TF1_CASTS = _pairs("to_float=float32 to_double=float64 to_int32=int32 to_int64=int64")
TF1_OPTIMIZERS = _pairs(
    "train.AdamOptimizer=Adam train.GradientDescentOptimizer=SGD train.RMSPropOptimizer=RMSprop "
    "train.AdagradOptimizer=Adagrad train.MomentumOptimizer=SGD"
)
TF1_LAYERS = _pairs(
    "layers.dense=Dense layers.conv1d=Conv1D layers.conv2d=Conv2D layers.max_pooling2d=MaxPooling2D "
    "layers.average_pooling2d=AveragePooling2D layers.flatten=Flatten contrib.layers.flatten=Flatten"
)
TF1_KEYWORDS = _pairs(
    "keep_dims=keepdims reduction_indices=axis dim=axis dimension=axis squeeze_dims=axis filter=filters keep_prob=rate "
    "t=x value=input ind=indices targets=labels"
)
TF1_MEMBERS = _pairs("make_one_shot_iterator make_initializable_iterator output_types output_shapes")

KERAS2_KEYWORDS = _pairs(
    "lr=learning_rate batch_input_shape=batch_shape nb_epoch=epochs period decay workers use_multiprocessing "
    "max_queue_size input_length time_major groups save_format options sample_weight_mode renorm "
    "loss_scale dynamic schedule_decay write_grads fused experimental_run_tf_function "
    "experimental_steps_per_execution=steps_per_execution"
)
# Keras 2 took these until 2020, with a warning.
KERAS1_KEYWORDS = _pairs(
    "init=kernel_initializer inner_init=recurrent_initializer output_dim=units border_mode=padding subsample=strides "
    "subsample_length=strides nb_filter=filters filter_length=kernel_size pool_length=pool_size stride=strides p=rate "
    "W_regularizer=kernel_regularizer b_regularizer=bias_regularizer U_regularizer=recurrent_regularizer bias=use_bias "
    "W_constraint=kernel_constraint dropout_W=dropout dropout_U=recurrent_dropout "
    "inner_activation=recurrent_activation nb_words=num_words input=inputs output=outputs epsilon=min_delta"
)
KERAS2_MEMBERS = _pairs(
    "fit_generator=fit evaluate_generator=evaluate predict_generator=predict predict_proba=predict predict_classes "
    "reset_states=reset_state lr=learning_rate output_shape=output.shape input_shape=input.shape get_shape=shape "
    "_keras_history _keras_shape=shape get_updates minimize _decayed_lr _set_hyper _maybe_load_initial_epoch_from_ckpt "
    "_get_save_spec _is_graph_network _distribution_strategy "
    "get_scaled_loss=scale_loss get_unscaled_gradients get_output_at get_input_at"
)
# Old modules whose contents are now in another one.
KERAS2_MODULES = _pairs(
    "utils.np_utils=utils utils.vis_utils=utils utils.generic_utils=utils utils.data_utils=utils "
    "layers.experimental.preprocessing=layers optimizers.legacy=optimizers optimizers.experimental=optimizers "
    "optimizers.adam_v2=optimizers optimizers.rmsprop_v2=optimizers optimizers.gradient_descent_v2=optimizers "
    "mixed_precision.experimental=mixed_precision"
)
KERAS2_NAMES = _pairs(
    "CuDNNLSTM=LSTM CuDNNGRU=GRU set_policy=set_global_policy mean_squared_error=MSE mean_absolute_error=MAE "
    "mean_absolute_percentage_error=MAPE mean_squared_logarithmic_error=MSLE kullback_leibler_divergence=KLD "
    "adam=Adam sgd=SGD rmsprop=RMSprop nadam=Nadam maxnorm=MaxNorm"
)
_KERAS2_ONLY = re.compile(
    r"\.(?:backend\.\w+|engine|experimental|legacy|wrappers|preprocessing|np_utils|vis_utils|generic_utils|layer_utils"
    r"|data_utils|conv_utils|multi_gpu_model|CuDNN\w+|LocallyConnected\dD|ThresholdedReLU|mean_\w+_error|__version__"
    r"|layers\.(?:core|convolutional|recurrent|normalization|embeddings|merge|pooling|advanced_activations|noise))\b"
)
USE_KERAS2 = (
    "Use Keras 2: run `%pip install tf_keras`, pinned to your TensorFlow's release (`tf_keras~=2.20.0` for 2.20), "
    'restart, set `os.environ["TF_USE_LEGACY_KERAS"] = "1"` before any import, and take all of Keras from `tf.keras`.'
)


@cache
def tf1_names() -> dict[str, str]:
    """The names that only `tf.compat.v1` has, each with its name in TensorFlow 2 if it has one."""
    same_function = Path(__file__).with_name("tf1_names.txt").read_text(encoding="ascii")
    return _pairs(same_function) | _pairs(_TF1_SUCCESSORS)


def public_name(dotted: str) -> str:
    """ "keras._tf_keras.keras.layers.X" → "keras.layers.X", and "tensorflow._api.v2.train" → "tensorflow.train"."""
    dotted = re.sub(r"^tensorflow(?:_core)?(?:\._api\.v\d)?(?:\.compat\.v2)?", "tensorflow", dotted)
    return re.sub(
        r"^(?:tensorflow\.(?:python\.)?|tf_)?keras(?:\.api)?(?:\.(?:_v\d|_tf_keras)\.keras)?", "keras", dotted
    )


def is_tf1(dotted: str) -> bool:
    package, *parts = dotted.replace(".compat.v1.contrib", ".contrib").split(".")
    return package == "tensorflow" and any(".".join(parts[:depth]) in tf1_names() for depth in (1, 2))


def is_keras2(dotted: str) -> bool:
    return dotted.startswith("keras.") and bool(_KERAS2_ONLY.search(dotted))
