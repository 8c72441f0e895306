"""Object, string or ragged data cannot become a tensor."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpudoctor.causes.cause import HUNCH, LIKELY, POSSIBLE, STRONG, Cause, Finding, Match, Sign
from gpudoctor.causes.data.not_numeric.conversions import takes_text
from gpudoctor.causes.data.not_numeric.descriptions import describe
from gpudoctor.causes.data.not_numeric.examine import conversion_fix, faults_in
from gpudoctor.causes.data.not_numeric.unprepared import unprepared_text
from gpudoctor.scene.passed_data import passed_data

if TYPE_CHECKING:
    from gpudoctor.causes.data.not_numeric.examine import Fault
    from gpudoctor.core.diagnosis import Fix
    from gpudoctor.scene.scene import Scene

_TEXT = "The data holds text where the model needs numbers"
_OTHER_INPUT = "{but input has incompatible shape|is incompatible with the layer}"
_RAGGED = "The rows of the data differ in length, so they cannot form one tensor"
_LIST = "Keras was given a Python list or a mix of lists and arrays, and it needs arrays"
_CONVERT = (
    'Convert with `np.asarray(x, dtype="float32")`. If that fails, first encode the text columns with `pd.get_dummies`.'
)
_ENCODE = "Encode text labels with `np.unique(y, return_inverse=True)`, and text columns with `pd.get_dummies`."
_PAD = "Pad rows that differ in length with `keras.utils.pad_sequences`, and resize images to one size."
_AS_ARRAYS = "Pass the inputs and the labels as arrays: `np.asarray(x)` and `np.asarray(y)`."


def _says_object(match: Match) -> str:
    kind = match["kind"]
    if kind in ("list", "tuple", "numpy.ndarray"):
        return f"The data is an object array whose cells each hold a `{kind}`: stack them, and pad them if they differ"
    if kind in ("float", "int", "bool"):
        return "The data is an object array: its columns mix numbers with text, booleans or missing values"
    return f"The data holds `{kind}` objects, which cannot become numbers"


def _says_dtype(match: Match) -> str:
    if match["dtype"].startswith(("str", "bytes", "<U")):
        return _TEXT
    return f"The data has the dtype `{match['dtype']}`, and the model needs an array of numbers"


def _for_objects(match: Match) -> str:
    if match["kind"] in ("list", "tuple", "numpy.ndarray"):
        return f"Stack the rows with `np.stack(x)`. {_PAD}"
    return "Turn dates into numbers, or leave that column out." if match["kind"] == "Timestamp" else _CONVERT


def _for_a_dtype(match: Match) -> str:
    return _ENCODE if match["dtype"].startswith(("str", "bytes", "<U")) else _CONVERT


def _given_a_list(match: Match) -> bool:
    return match.report.has("<class list>", "data type: x=[")


def _examine(scene: Scene, match: Match) -> Finding | None:
    if finding := unprepared_text(scene):
        return finding
    faults = [fault for fault in faults_in(scene, passed_data(scene)) if _explains(scene, fault, match)]
    if not faults:
        return None
    headline, *evidence = dict.fromkeys(sentence for fault in faults for sentence in describe(fault))
    site = faults[0].passed.site
    origin = site and scene.code.origin(site)
    binding = scene.code.binding(origin.name) if origin and origin.name else None
    return Finding(
        headline,
        [f"{line}." for line in evidence[:8]],
        [conversion_fix(scene, faults) or _show_types(scene, faults[0])],
        set_in=(binding or origin).location if origin else None,
        probed=True,
    )


def _explains(scene: Scene, fault: Fault, match: Match) -> bool:
    """Only text explains a wrong shape: as labels, or as whole texts for a model that takes their tokens."""
    is_text = fault.content.kind == "text"
    are_text_labels = is_text and fault.passed.role == "labels"
    if match.report.has("must have the same", "are incompatible") and not are_text_labels:
        return False
    return not match.report.has(_OTHER_INPUT) or (is_text and not takes_text(scene.model))


def _show_types(scene: Scene, fault: Fault) -> Fix | None:
    site = fault.passed.site
    if site is None or site.function:
        return None
    pandas = scene.code.spell("pandas")
    table = f"{pandas}.DataFrame({site.text})" if fault.columns else f"{pandas}.Series(list({site.text})).to_frame()"
    code = (
        f"for label, column in {table}.items():\n"
        "    types = column.map(lambda cell: type(cell).__name__).value_counts().to_dict()\n"
        "    print(label, types, 'missing:', column.isna().sum(), 'such as:', column.head(3).tolist())"
    )
    return scene.code.investigate("List what each column holds", code)


CAUSE = Cause(
    id="data.not-numeric",
    summary="Object, string or ragged data cannot become a tensor",
    explanation="A tensor is a rectangular block of one type. One text column or one longer row is enough to stop it.",
    check="Print `X.dtype` or `df.dtypes`, and the set of row lengths.",
    remedies=[
        'If every value is a number or a boolean, convert with `np.asarray(X, dtype="float32")`.',
        "Encode text columns with `pd.get_dummies`, and text labels with `np.unique(y, return_inverse=True)`.",
        "Stack a column of arrays with `np.stack`. Pad rows of different lengths with `keras.utils.pad_sequences`.",
        "Fill missing values: in a text column, NaN is a float among strings.",
    ],
    signs=[
        Sign("Failed to convert a NumPy array to a Tensor", STRONG, advice=_CONVERT),
        Sign("to a Tensor (Unsupported object type {kind})", STRONG, _says_object, advice=_for_objects),
        Sign("Failed to convert a NumPy array to a Tensor (Unsupported numpy {data |}type", STRONG, advice=_CONVERT),
        Sign(
            "Unsupported object type {kind=int|float|bool|list|dict|numpy.ndarray|NoneType}",
            LIKELY,
            _says_object,
            advice=_for_objects,
        ),
        Sign("Unsupported feed type", LIKELY),
        Sign("Unable to get element {from the feed |}as bytes", LIKELY),
        Sign(
            "Invalid dtype: {dtype=object|string|str|bytes|category|datetime64|timedelta64|<U}",
            STRONG,
            _says_dtype,
            advice=_for_a_dtype,
        ),
        Sign("Cast string to {float|double|half|int32|int64|bool}", STRONG, _TEXT, advice=_ENCODE),
        Sign("Unsupported conversion from string to", LIKELY, _TEXT, generic=True, advice=_ENCODE),
        Sign(
            "could not convert string to float",
            STRONG,
            "The data holds text where the model needs numbers",
            generic=True,
            advice=_ENCODE,
        ),
        Sign("StringToNumberOp could not correctly convert string", STRONG, "Some text in the data is not a number"),
        Sign("Cannot cast {Datetime|Timedelta|Period}Array to dtype", STRONG, "The data holds dates", generic=True),
        Sign("Cannot cast object dtype to float", STRONG, _TEXT, generic=True, advice=_ENCODE),
        Sign("float() argument must be a string or a {real |}number, not", LIKELY, generic=True),
        Sign("convert non-rectangular Python sequence", STRONG, _RAGGED, advice=_PAD),
        Sign("Argument must be a dense tensor: … got shape", STRONG, _RAGGED, advice=_PAD),
        Sign("but wanted [{rows:int}, {length:int}]", POSSIBLE, _RAGGED, generic=True, advice=_PAD),
        Sign("setting an array element with a sequence", LIKELY, _RAGGED, generic=True, advice=_PAD),
        Sign("convert Python sequence with mixed types to Tensor", STRONG, "The data mixes numbers with text or None"),
        Sign("convert Python sequence with a value that", LIKELY, generic=True),
        Sign("Could not build a TypeSpec for", LIKELY),
        Sign("with an unsupported type (<class {pandas|scipy|PIL|dict}", LIKELY),
        Sign("Failed to convert {elements of|object of type} … to Tensor", POSSIBLE),
        Sign(
            "Expected binary or unicode string, got {nan|None}",
            STRONG,
            "A text column has missing values",
            advice='Fill the missing values first, as with `column.fillna("")`.',
        ),
        Sign("Failed to find data adapter that can handle input", STRONG, _LIST, when=_given_a_list, advice=_AS_ARRAYS),
        Sign("Unrecognized data type: x=", STRONG, _LIST, when=_given_a_list, advice=_AS_ARRAYS),
        Sign("Unrecognized data type: x=", HUNCH),
        Sign(_OTHER_INPUT, HUNCH),
        Sign("target and output must have the same", HUNCH),
        Sign("are incompatible", HUNCH, when=lambda found: found.report.ran_through("losses")),
        Sign(
            "validation_split is only supported for tensors or NumPy",
            LIKELY,
            _LIST,
            when=_given_a_list,
            advice=_AS_ARRAYS,
        ),
        Sign("Failed to convert a NumPy array", LIKELY, advice=_CONVERT),
        Sign(
            "Field … in record… is not a valid {float|double|int32|int64}",
            STRONG,
            "A CSV field is no number: it may be the header, or a column of text",
            advice="Skip the header with `header=True`, and give text columns a string default.",
        ),
        Sign(
            "TypeError: Expected {float32|float64|int32|int64}…, {but |}got … of type {str|bytes}",
            STRONG,
            _TEXT,
            advice=_ENCODE,
            gives_way=True,
        ),
        Sign("Expected values … to be a dense tensor with shape", STRONG, _RAGGED, advice=_PAD),
        Sign(
            "Shape of sample … of sequence at position … is different from expected shape", LIKELY, _RAGGED, advice=_PAD
        ),
        Sign(
            "Please provide as model inputs either a single array or a list of arrays", LIKELY, _LIST, advice=_AS_ARRAYS
        ),
        Sign("Expected all elements of x to be array-like", LIKELY, _LIST, advice=_AS_ARRAYS),
        Sign(
            "Failed to find data adapter that can handle input",
            POSSIBLE,
            when=lambda found: not found.report.has("{Generator|Iterator|Sequence|Dataset}"),
        ),
        Sign("TypeError: Expected binary or unicode string, got", POSSIBLE),
        Sign(
            "UnimplementedError: Graph execution error: Detected at node {scope}Cast",
            LIKELY,
            when=lambda match: match.report.is_cut_off,
            gives_way=True,
        ),
    ],
    examine=_examine,
)
