"""Signs that TensorFlow, Keras, an add-on or one of their native libraries is missing or from another release."""

from __future__ import annotations

import re

from gpudoctor.causes.cause import LIKELY, PROOF, STRONG, Match, Sign
from gpudoctor.causes.install.conflict import advice
from gpudoctor.causes.shared.outdated import is_tf1, public_name
from gpudoctor.parse.frames import Frame

_MISSING = (
    "No module named {module}",
    "cannot import name {member} from {module}",
    "module {module} has no attribute {member}",
)
_OURS = re.compile(r"(?:tensorflow(?:_core|_estimator)?|tf_keras|keras)\b")
_INTERNAL = re.compile(r"(?:tensorflow\w*|tf_keras|keras)\.(?:src|python|core|tsl|compiler|(?:\w+\.)*__internal__)\b")
_ESSENTIAL = re.compile(
    r"tensorflow\.(?:python|compat(?:\.v\d)?|keras|__version__|version|function|config|data|io|Tensor)"
)
_GO_BETWEEN = re.compile(r"importlib|lazy_loader|module_wrapper|deprecation")
_CUDA = re.compile(r"\b(?:lib)?(?:cu(?:da|dnn|blas|solver|fft|rand|sparse|pti)|nccl)", re.I)


def names_tensorflow(match: Match) -> bool:
    report = match.report
    lines = report.text.split("\n")
    if report.frames:  # the start-up log names TensorFlow whoever fails
        lines = [line for line in lines if not re.search(r"\.cc:\d+\]|rebuild TensorFlow", line)]
    return bool(re.search(r"tensorflow|keras|\btf\.", "\n".join(lines), re.I))


def package_of(file: str) -> str:
    found = advice.INSTALLED_PACKAGE.search(file)
    return found[1] if found else ""


def _missing(match: Match) -> str:
    return ".".join(filter(None, (match["module"].rstrip(";"), match.fields.get("member"))))


def _asker(match: Match) -> Frame | None:
    """The frame that asked for the missing name."""
    return next((frame for frame in reversed(match.report.frames) if not _GO_BETWEEN.search(frame.file)), None)


def _a_package_imports_it(match: Match) -> bool:
    asker, missing = _asker(match), _missing(match)
    if asker is None or not package_of(asker.file) or not _OURS.match(missing) or is_tf1(public_name(missing)):
        return False
    return "has no attribute" not in match.text or asker.function == "<module>" or bool(_INTERNAL.match(missing))


def _says_asker(match: Match) -> str:
    asker = _asker(match)
    package = package_of(asker.file) if asker else ""
    return f"{f'`{package}`' if package else 'A package'} needs `{_missing(match)}`, which the installed release lacks"


def _is_internal(match: Match) -> bool:
    asker = _asker(match)
    return bool(_INTERNAL.match(_missing(match))) and not (asker and asker.is_users)


def _is_essential(match: Match) -> bool:
    return bool(_ESSENTIAL.fullmatch(public_name(_missing(match))) or _ESSENTIAL.fullmatch(_missing(match)))


def _imports_from_tensorflow(match: Match) -> bool:
    """Before Python 3.7, only the source line says where the name was looked for."""
    asker = _asker(match)
    return bool(asker and package_of(asker.file) and re.match(r"from (?:tensorflow|keras)\b", asker.source))


def _is_our_binary(match: Match) -> bool:
    said = match.passage.text
    return bool(re.search("tensorflow|libmetal_plugin", said, re.I)) and not _CUDA.search(said)


_WONT_LOAD = "A native library of TensorFlow or of an add-on does not suit this system or this TensorFlow"
_TWICE = "Two copies of TensorFlow or of a plug-in are loaded"
OTHER_KERAS = "The installed Keras does not belong to this TensorFlow release"

MISMATCHES = [
    *(
        Sign(wording, PROOF, _says_asker, _a_package_imports_it, advice=advice.for_package, gives_way=True)
        for wording in _MISSING
    ),
    *(
        Sign(wording, LIKELY, _says_asker, _is_internal, advice=advice.for_package, gives_way=True)
        for wording in _MISSING
    ),
    *(
        Sign(
            wording,
            PROOF,
            "The installed TensorFlow is incomplete, hidden or very old",
            _is_essential,
            advice=advice.REINSTALL,
            gives_way=True,
        )
        for wording in _MISSING
    ),
    Sign(
        "ImportError: cannot import name",
        STRONG,
        when=_imports_from_tensorflow,
        advice=advice.for_package,
        gives_way=True,
    ),
    Sign(
        "No module named {module}",
        STRONG,
        "`{module}` is not installed for the Python that runs this code",
        lambda match: match["module"] in ("keras", "tf_keras", "tensorflow_core", "tensorflow_estimator"),
        advice=advice.for_absent_module,
    ),
    Sign(
        "initialization of _pywrap_{part} raised unreported",
        STRONG,
        _WONT_LOAD,
        advice=advice.for_package,
        gives_way=True,
    ),
    Sign(
        "Unable to convert function return value to a Python type! The signature",
        LIKELY,
        generic=True,
        advice=advice.MATCHING_NUMPY,
    ),
    Sign(
        "module gast has no attribute",
        STRONG,
        "This `gast` is too new for TensorFlow's AutoGraph",
        advice="Run `pip install gast==0.2.2`, and restart.",
    ),
    Sign("No module named {_|}pywrap_tensorflow", STRONG, _WONT_LOAD, advice=advice.for_package),
    *(
        Sign(wording, STRONG, _WONT_LOAD, _is_our_binary, advice=advice.for_package)
        for wording in (
            "{Library not loaded|Symbol not found|undefined symbol|image not found}",
            "{invalid ELF header|wrong ELF class|not a mach-o file|not a valid Win32 application}",
            "{cannot allocate memory in static TLS block|cannot enable executable stack}",
            "NotFoundError: …{.so|.dll|.dylib}{ not found|: cannot open shared object}",
        )
    ),
    Sign(
        "undefined symbol: {_ZN10tensorflow|_ZTIN10tensorflow|_ZNK10tensorflow|_ZN3tsl}",
        PROOF,
        _WONT_LOAD,
        advice=advice.for_package,
        gives_way=True,
    ),
    Sign("platform is already registered with name", STRONG, _TWICE, advice=advice.REINSTALL),
    Sign("Cannot register 2 metrics with the same name", STRONG, _TWICE, at_startup=True, advice=advice.REINSTALL),
    Sign("generic_type: type {kind} is already", STRONG, _TWICE, names_tensorflow, advice=advice.REINSTALL),
    Sign("has already been registered to a Keras tensor", STRONG, _TWICE, advice=advice.REINSTALL),
    Sign(
        "{Keras cannot be imported. Check|Keras requires TensorFlow}", STRONG, OTHER_KERAS, advice=advice.MATCHING_KERAS
    ),
    Sign(
        "RecursionError",
        STRONG,
        OTHER_KERAS,
        lambda match: match.report.ran_through("tensorflow/python/util/lazy_loader"),
        advice=advice.MATCHING_KERAS,
    ),
    Sign(
        "NodeDef mentions attr",
        LIKELY,
        "The graph was saved by a newer TensorFlow than the one that is loading it",
        advice="Load it with the TensorFlow release that saved it, or a later one.",
    ),
    Sign("{This version of|This build of} TensorFlow …requires TensorFlow version", STRONG),
    Sign("import tensorflow from its source directory", LIKELY, advice="Start Python from another folder."),
    Sign("The TensorFlow library was compiled to use …aren't available", STRONG),
    Sign("built with AVX instructions, which your CPU", STRONG, when=names_tensorflow),
    Sign(
        "module ml_dtypes has no attribute",
        STRONG,
        "`ml_dtypes` is from another release",
        names_tensorflow,
        advice=advice.ML_DTYPES,
    ),
    Sign(
        "cannot import name …from {typing_extensions|google.protobuf|ml_dtypes|numpy}",
        STRONG,
        generic=True,
        advice=(
            "Upgrade the package that lacks the name, in one `pip install --upgrade` command with TensorFlow, and "
            "restart."
        ),
    ),
    Sign(
        "module google.protobuf…has no attribute",
        STRONG,
        "This protobuf does not suit TensorFlow",
        names_tensorflow,
        advice=advice.TOGETHER,
    ),
    Sign(
        "unexpected keyword argument {including_default_value_fields|syntax}",
        STRONG,
        generic=True,
        advice=advice.TOGETHER,
    ),
    Sign("is compiled against a newer version of numpy", STRONG, when=names_tensorflow, advice=advice.MATCHING_NUMPY),
    Sign(
        "Unable to avoid copy while creating an array",
        LIKELY,
        "This NumPy is too new for the code",
        generic=True,
        advice='Run `pip install "numpy<2"` and restart, or upgrade the package that raised it.',
    ),
    Sign(
        "{You must install pydot|You must install graphviz|Failed to import pydot}",
        LIKELY,
        "`plot_model` needs pydot and Graphviz",
        advice="Run `%pip install pydot`, install Graphviz (`apt install graphviz`), and restart.",
    ),
    Sign(
        "{save_model|load_model|save_weights|load_weights} requires h5py",
        LIKELY,
        "h5py is missing or cannot be imported",
        advice="Run `%pip install h5py`, and restart.",
    ),
    Sign(
        "Could not import PIL.Image. The use of",
        LIKELY,
        "Keras needs Pillow to read images",
        advice="Run `%pip install pillow`, and restart.",
    ),
    Sign(
        "{Image transformations require SciPy|name scipy is not defined}",
        LIKELY,
        "Keras needs SciPy for this",
        generic=True,
        advice="Run `%pip install scipy`, and restart.",
    ),
]
