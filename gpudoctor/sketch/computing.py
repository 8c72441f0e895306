"""The functions on data that a sketch may call. None changes its arguments or has an effect, and each is quick."""

from __future__ import annotations

import copy
import math
import operator
import os
import sys
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from gpudoctor.core.objects import attribute, is_a, package_of
from gpudoctor.repair.flow.library import names
from gpudoctor.sketch.values import MOST_VALUES, UNKNOWN, Shaped, is_array, is_known, is_plain, parts_of, size_of

_LARGEST_FILE = 2 << 20
_MOST_ITEMS = 100_000
_MOST_REPEATS = 1000
_HIGHEST_POWER = 64


_FUNCTIONS = {
    "builtins": names("abs all any bool dict enumerate float int len list max min range reversed round set sorted str")
    | names("sum tuple zip"),
    "math": names("ceil floor log log2 prod sqrt"),
    "numpy": names(
        "abs arange argmax array asarray ascontiguousarray ceil clip column_stack concatenate digitize exp expand_dims "
        "float32 float64 floor hstack int32 int64 isfinite isnan log log1p max maximum mean median min minimum "
        "moveaxis nan_to_num nanmean nanmedian ones ones_like prod ravel reshape round searchsorted sqrt squeeze stack "
        "std sum transpose unique vstack where zeros zeros_like"
    ),
    "pandas": names("Categorical DataFrame Series concat factorize get_dummies isna notna read_csv to_numeric"),
    "keras": names("img_to_array load_img pad_sequences to_categorical"),
    "posixpath": names("join"),
    "sklearn": names(
        "KFold LabelEncoder MaxAbsScaler MinMaxScaler RobustScaler SimpleImputer StandardScaler StratifiedKFold "
        "TimeSeriesSplit compute_class_weight shuffle train_test_split"
    ),
    "tensorflow": names("cast constant convert_to_tensor expand_dims reshape squeeze from_tensor_slices"),
}
_METHODS = names(
    "abs all any argmax astype clip copy count drop dropna fillna flatten get index isin isna items keys lower "
    "map max mean median min notna numpy nunique ravel reindex replace reset_index reshape round sample select_dtypes "
    "sort_values split squeeze std strip sum to_list to_numpy tolist transpose unique upper value_counts values"
)
_CHANGING_METHODS = names("append extend insert pop remove reverse sort update fit fit_transform")
_CONTAINER_METHODS = names("append extend get items keys update values")
_TOOL_METHODS = names("fit fit_transform inverse_transform split transform")
_PIPELINE_METHODS = names("batch cache prefetch repeat shuffle skip take")
_VIEWS = names("len shape asarray reshape expand_dims squeeze")  # they copy nothing, so the size does not matter
_COLLECTORS = names("dict enumerate len list reversed tuple zip")
_ATTRIBUTES = names("T cat codes columns dtype dtypes iloc index loc ndim shape size values")


def is_a_tool(value: Any) -> bool:
    """A scaler, encoder or splitter of scikit-learn's."""
    return package_of(type(value)) == "sklearn" and type(value).__name__ in _FUNCTIONS["sklearn"]


def call_function(function: Any, arguments: list[Any], options: dict[str, Any]) -> Any:
    name, package = identity_of(function)
    name = name.removesuffix("_v2_with_dispatch").removesuffix("_v2")
    if name not in _FUNCTIONS.get(package, ()) or {"out", "copy"} & options.keys():
        return UNKNOWN
    only_passes_items_on = package == "builtins" and name in _COLLECTORS
    if only_passes_items_on and all(type(argument) in (list, tuple, dict) for argument in arguments):
        return _computed(function, arguments, options)
    rest = arguments[1:] if name in _VIEWS and arguments and _can_be_viewed(arguments[0], name) else arguments
    is_safe = is_plain([rest, options]) and _output_size(name, arguments, options) <= 4 * MOST_VALUES
    return _computed(function, arguments, options) if is_safe else _in_part(name, function, arguments, options)


def _in_part(name: str, function: Any, arguments: list[Any], options: dict[str, Any]) -> Any:
    """What can be said of a result without the values that go into it."""
    if name == "pad_sequences":
        given = dict(zip(("sequences", "maxlen", "dtype"), arguments, strict=False)) | options
        length, dtype = given.get("maxlen", UNKNOWN), given.get("dtype", "int32")
        # A sequence of vectors would add an axis. It is padded as floats, and one of ids as whole numbers.
        are_ids = type(dtype) is str and dtype.startswith("int")
        return Shaped((None, int(length)), dtype) if is_a(length, "int", "integer") and are_ids else UNKNOWN
    if name == "train_test_split" and is_plain(options):
        return _split_in_part(function, arguments, options)
    return UNKNOWN


def _split_in_part(function: Any, arrays: list[Any], options: dict[str, Any]) -> Any:
    """Each array is split alike, so the labels can be without the inputs."""
    known = [array for array in arrays if is_plain(array)]
    halves: Any = _computed(function, known, options) if known else UNKNOWN
    if halves is UNKNOWN:
        return UNKNOWN
    parts = []
    for array in arrays:
        rest = array if type(array) is Shaped else UNKNOWN
        parts += [halves.pop(0), halves.pop(0)] if any(array is other for other in known) else [rest, rest]
    return parts


def changes_its_object(name: str, options: dict[str, Any]) -> bool:
    return name in _CHANGING_METHODS or "inplace" in options


def call_method(holder: Any, name: str, arguments: list[Any], options: dict[str, Any]) -> Any:
    """The result of a method that is safe to call. One that `changes_its_object` must get the sketch's own copy."""
    is_safe = _is_safe_method(holder, name, arguments, options) and is_plain(options)
    method = getattr(holder, name, None) if is_safe else None
    return _computed(method, arguments, options) if method else UNKNOWN


def _is_safe_method(holder: Any, name: str, arguments: list[Any], options: dict[str, Any]) -> bool:
    if type(holder) in (list, dict) and name in _CONTAINER_METHODS:
        are_built_in = all(type(argument) in (list, tuple, dict, str, int) for argument in arguments)
        return name == "append" or (are_built_in and is_known(arguments[:1]))
    if is_a(holder, "DatasetV2"):
        is_listed = name in _PIPELINE_METHODS and package_of(type(holder)) == "tensorflow"
    elif is_a_tool(holder):
        is_listed = name in _TOOL_METHODS
    else:
        is_small = is_plain(holder) or (name in _VIEWS and _can_be_viewed(holder, name))
        is_listed = name in _METHODS | _CHANGING_METHODS and is_small and "out" not in options
    return is_listed and is_plain(arguments)


def attribute_of(holder: Any, name: str) -> Any:
    """For an array or a table."""
    is_a_column = is_a(holder, "DataFrame") and name in holder.columns and attribute(type(holder), name) is None
    if name == "values" and size_of(holder) > MOST_VALUES:
        return UNKNOWN
    return _computed(getattr, [holder, name], {}) if name in _ATTRIBUTES or is_a_column else UNKNOWN


def item_of(holder: Any, key: Any) -> Any:
    if not is_plain(key):
        return UNKNOWN
    table = holder.obj if is_a(holder, "_LocIndexer", "_iLocIndexer") else holder
    if is_array(table):
        keys = key if type(key) is tuple else (key,)
        picked = sum(size_of(part) for each in keys if type(each) is list or is_array(each) for part in parts_of(each))
        row = size_of(table) // max(1, table.shape[0]) if table.shape else 1
        is_a_view = not picked and not is_a(table, "_EagerTensorBase")
        is_safe = is_a_view or (size_of(table) <= MOST_VALUES and picked * row <= 4 * MOST_VALUES)
    else:
        is_safe = type(holder) in (list, tuple, dict, str, range) or is_a(holder, "TensorShape")
    return _computed(lambda: holder[key], [], {}) if is_safe else UNKNOWN


def set_item(own_copy: Any, indexer: str, key: Any, value: Any) -> bool:
    """Whether that could be done. `indexer` is `loc`, `iloc` or empty."""
    is_safe = own_copy is not UNKNOWN and is_plain(key) and (type(own_copy) in (list, dict) or is_plain(value))
    holder = getattr(own_copy, indexer, None) if indexer else own_copy
    return is_safe and _computed(operator.setitem, [holder, key, value], {}) is not UNKNOWN


def operate(operation: Callable[..., Any], *operands: Any) -> Any:
    """An operator such as `+` or `<`."""
    if operation.__name__ == "add" and {type(operand) for operand in operands} in ({list}, {tuple}):
        return operation(*operands)
    if not is_plain(list(operands)) or _is_costly(operation.__name__, operands) or not _broadcasts_small(operands):
        return UNKNOWN
    return _computed(operation, list(operands), {})


def _is_costly(operation: str, operands: tuple[Any, ...]) -> bool:
    numbers = [abs(operand) for operand in operands if type(operand) is int]
    if operation == "mul" and any(type(operand) in (list, tuple, str) for operand in operands):
        return max(numbers, default=0) > _MOST_REPEATS
    if operation == "pow":
        return max(numbers[1:], default=0) > _HIGHEST_POWER
    return operation == "matmul"


def _broadcasts_small(operands: tuple[Any, ...]) -> bool:
    shapes = [tuple(operand.shape) for operand in operands if is_a(operand, "ndarray", "_EagerTensorBase")]
    if len(shapes) < 2:
        return True
    shape = _computed(sys.modules["numpy"].broadcast_shapes, shapes, {})
    return shape is not UNKNOWN and math.prod(shape) <= MOST_VALUES


def copy_of(value: Any) -> Any:
    """One that may be changed without the original seeing it."""
    if type(value) in (list, dict, set) or (is_a(value, "ndarray", "DataFrame", "Series") and is_plain(value)):
        return value.copy()
    return copy.deepcopy(value) if is_a_tool(value) else UNKNOWN


def identity_of(function: Any) -> tuple[str, str]:
    if is_a(function, "ufunc"):
        return function.__name__, "numpy"
    if not is_a(function, "function", "builtin_function_or_method", "type", "_ArrayFunctionDispatcher"):
        return "", ""
    return function.__name__, str(function.__module__).partition(".")[0]


def _can_be_viewed(value: Any, name: str) -> bool:
    return is_array(value) if name == "len" else type(value).__name__ == "ndarray" and value.flags.c_contiguous


def _output_size(name: str, arguments: list[Any], options: dict[str, Any]) -> float:
    """How many values a result has, for the functions where that may be far more than their arguments have."""
    first: Any = next(iter([*arguments, *options.values()]), None)
    numbers = _numbers([arguments[1:], options])
    if name in ("zeros", "ones"):
        return math.prod(_numbers([arguments, options]))
    if name == "constant":
        return math.prod(_numbers(numbers))
    if name in ("arange", "range"):
        has_a_step = name == "arange" and any(type(part) is float for part in parts_of([arguments, options]))
        return math.inf if has_a_step else max(_numbers([arguments, options]), default=0)
    if name in ("read_csv", "load_img"):
        return math.prod(numbers) if _is_a_small_file(first) else math.inf
    rows = sum(map(size_of, parts_of(first)))
    if name == "to_categorical":
        return rows * max([*numbers, *_numbers(_computed(sys.modules["numpy"].max, [first], {})), 1])
    if name == "get_dummies":
        return len(first) * _distinct_values(first) if is_a(first, "DataFrame", "Series") else rows * rows
    if name == "pad_sequences":
        return len(first) * max([*numbers, *map(len, first)], default=0) if type(first) is list else math.inf
    return 0


def _is_a_small_file(path: Any) -> bool:
    """One that is compressed may be of any size."""
    is_small = type(path) is str and os.path.isfile(path) and os.path.getsize(path) <= _LARGEST_FILE
    return is_small and not path.endswith(("z", "zip", "bz2"))


def _distinct_values(table: Any) -> int:
    columns = table.select_dtypes(exclude="floating") if is_a(table, "DataFrame") else table.to_frame()
    return int(columns.nunique().sum())


def _numbers(value: Any) -> list[int]:
    return [abs(int(part)) for part in parts_of(value) if is_a(part, "int", "number") and math.isfinite(part) and part]


def _computed(function: Callable[..., Any], arguments: list[Any], options: dict[str, Any]) -> Any:
    """An error here proves nothing, as a sketch does not follow views or chance."""
    try:
        result = function(*arguments, **options)
        if isinstance(result, Iterator) or is_a(result, "dict_items", "dict_keys", "dict_values"):
            items = list(islice(result, _MOST_ITEMS))
            return items if len(items) < _MOST_ITEMS else UNKNOWN
    except Exception:
        return UNKNOWN
    return result
