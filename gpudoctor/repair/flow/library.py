"""What is known of the libraries. A call that nothing here covers may change all that it is given."""

from __future__ import annotations

import re


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Their functions change no argument, but for those in CHANGES_FIRST_ARGUMENT, and return nothing that can change.
STATELESS = names(
    "IPython cmath datetime gc gpudoctor logging math matplotlib os pathlib platform plotly posixpath pprint re "
    "seaborn shutil statistics string struct subprocess sys tempfile textwrap time typing unicodedata uuid warnings"
)
# The same, but they return data.
COMPUTING = names(
    "PIL cv2 glob imageio joblib json librosa nltk numpy pandas pickle random scipy skimage sklearn soundfile yaml"
)
# The same, but what they return holds or walks through their arguments.
COLLECTING = names("argparse builtins collections copy csv dataclasses functools itertools operator tqdm types")
# Those of PyTorch and JAX that count as computing. PyTorch's modules and optimizers are not among them.
TENSOR_FUNCTIONS = re.compile(
    r"jax\.(?:_src\.)?(?:numpy|nn|random)\.[\w.]+|jax\.device_(?:put|get)"
    r"|torch\.(?:tensor|as_tensor|from_numpy|(?:Float|Long)?Tensor|cat|stack|arange|(?:zeros|ones)(?:_like)?|argmax"
    r"|rand|randn|randint|randperm|device|(?:random\.)?manual_seed|nn\.functional\.one_hot)"
)
# They hold their arguments, and can be gone through again and again.
LOADERS = re.compile(r"torch\.utils\.data\.(?:\w+\.)?(?:TensorDataset|DataLoader|Subset|random_split)")
NETWORKS = names("keras tensorflow tf_keras")

CHANGES_FIRST_ARGUMENT = names(
    "at copyto delattr fill_diagonal place put put_along_axis putmask setattr shuffle "
    "circle drawContours ellipse fillPoly line polylines putText rectangle"
)
CHANGING_METHODS = names(
    "add append appendleft byteswap clear difference_update discard extend fill insert intersection_update itemset "
    "partition paste pop popitem popleft put putalpha putdata putpixel remove resize reverse setdefault setfield "
    "setflags sort subtract thumbnail update"
)
# The others of those change an array, a table or an image only where their result is not used.
TAKING_METHODS = names("pop popitem popleft setdefault")
# Methods that overwrite one part of their object, whatever it held before.
SETTERS = {
    **dict.fromkeys(("load_weights", "set_weights", "assign"), "weights"),
    **dict.fromkeys(("fit", "fit_transform", "fit_resample", "adapt", "set_vocabulary"), "fitted"),
    "compile": "compile",
}
TRAINING_METHODS = names("apply_gradients fit fit_generator minimize partial_fit train_on_batch")
WEIGHT_READERS = names(
    "evaluate evaluate_generator get_weights numpy predict predict_generator predict_on_batch test_on_batch"
)
PURE_METHODS = re.compile(
    r"(?:get|is|has|to|as|compute|predict|flow|texts_to|sequences_to)(?:_\w+)?|(?:inverse_)?transform|count_params|copy"
    r"|decision_function|decode|describe|encode|ends?with|format|head|index|info|items|join|keys|lower|result|scope"
    r"|score|split|starts?with|strip|summary|upper|values|vocabulary_size|astype|reshape|tolist|mean|std|sum|min|max"
    r"|argmax|batch|map|cache|prefetch|repeat|take|skip|cardinality|unique|drop|dropna|fillna|numpy|item"
)
# What these return shares nothing with their arguments. Any other function or method on data may give a view.
COPYING = names(
    "abs all any append apply arange argmax argmin argsort array assign astype ceil clip column_stack concat "
    "concatenate copy corr count cumsum deepcopy delete describe dot drop drop_duplicates dropna dstack empty "
    "empty_like exp eye fillna flatten floor full full_like get_dummies hstack imread inverse_transform isfinite isin "
    "isna isnan isnull linspace load loadtxt log log1p map max maximum mean median merge min minimum nan_to_num "
    "nanmean nanmedian nonzero notna notnull nunique ones ones_like pad permutation power query repeat replace "
    "reset_index resize roll round sample searchsorted shuffle sort sort_index sort_values sqrt stack std sum take "
    "tensor tile to_categorical to_dict to_list tolist train_test_split transform unique value_counts var vstack where "
    "zeros zeros_like"
)
SCALAR_ATTRIBUTES = names(
    "columns dtype dtypes element_spec index input_shape name nbytes ndim num_classes output_shape samples shape size"
)
SCALAR_BUILTINS = names(
    "abs all any bool callable chr divmod float format hasattr hash id int isinstance len ord pow print range repr "
    "round slice str type"
)
ITERATING_BUILTINS = names("enumerate filter iter map reversed zip")
# Fitting these only measures the data, and is as cheap to do again as any other step.
MEASURING = re.compile(
    r"\.(?:preprocessing|impute|decomposition|feature_extraction|feature_selection|compose|pipeline)\b|^imblearn"
)
GENERATORS = names("Generator Random RandomState default_rng")
