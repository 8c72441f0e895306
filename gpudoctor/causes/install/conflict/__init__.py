"""The versions of NumPy, protobuf, a native library or an add-on break TensorFlow's import."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import LIKELY, PROOF, STRONG, Cause, Finding, Match, Sign
from gpudoctor.causes.install.conflict import advice
from gpudoctor.causes.install.conflict.mismatch_signs import MISMATCHES, OTHER_KERAS, names_tensorflow, package_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_FAMILY = re.compile(r"tensorflow\w*|tf_keras|keras|tensorboard")
_BYSTANDERS = {"", "ml_dtypes", "google", "numpy", "IPython", "ipykernel"}  # in a traceback whoever is at fault


def _may_be_tensorflows(match: Match) -> bool:
    """People cut these errors down to the message, so only another library's frames speak against it."""
    return names_tensorflow(match) or {package_of(frame.file) for frame in match.report.frames} <= _BYSTANDERS


def _raised_by_a_library(match: Match) -> bool:
    callers = [frame for frame in match.report.frames if "numpy" not in frame.file]
    return match.report.from_tensorflow and not (callers and callers[-1].is_users)


def _being_imported(match: Match) -> str:
    """TensorFlow or the add-on whose module body was running, if any."""
    frames = match.report.frames
    bodies = (
        frame.file for frame in frames if frame.function in ("<module>", "") and frame.file.endswith("__init__.py")
    )
    return next((package for package in map(package_of, bodies) if _FAMILY.fullmatch(package)), "")


def _addon_being_imported(match: Match) -> bool:
    return _being_imported(match) not in ("", "tensorflow", "tensorflow_core", "keras")


def _says_importing(match: Match) -> str:
    return f"Importing `{_being_imported(match)}` fails in its own code, so it does not suit a package beside it"


def _says_undefined(match: Match) -> str:
    addon = package_of(match.passage.text)
    if addon == "tensorflow":
        return "TensorFlow's files, or a plug-in for it, come from different releases"
    return f"{f'`{addon}`' if addon else 'A compiled op'} was built for another release of TensorFlow"


def _saying(headline: str, *remedies: str) -> Callable[[Match], Finding]:
    return lambda match: Finding(headline.format_map(match.fields), remedies=remedies)


def _examine(scene: Scene, match: Match) -> Finding | None:
    from gpudoctor.causes.install.conflict.installed import what_is_installed

    return what_is_installed(scene, match)


_OLD_NUMPY = _saying(
    "A compiled module needs a newer NumPy than the one that is loaded",
    "Run `pip install --upgrade numpy tensorflow` as one command, so that pip picks a matching pair, and restart.",
)
_NUMPY_2 = _saying(
    "A module that was compiled for NumPy 1 is imported under NumPy 2",
    'Run `pip install "numpy<2"` and restart the kernel, or move to TensorFlow 2.18 or later.',
)
_NEW_NUMPY = _saying(
    "This NumPy is too new for this TensorFlow",
    'Pin NumPy and restart: `pip install "numpy<2"` up to TensorFlow 2.17, `"numpy<1.24"` up to 2.11, and '
    '`"numpy<1.20"` up to 2.5. Or upgrade TensorFlow.',
)
_STALE_PROTOS = _saying(
    "A `_pb2.py` file was generated for an older protobuf than the one installed",
    'Run `pip install "protobuf<3.21"` and restart, or upgrade the package that holds the file.',
    "If the file is yours, generate it again with a current `protoc`.",
    "Or set `PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION=python` before the first import, which is slower.",
)
_OLD_PROTOBUF = _saying(
    "The installed protobuf is older than the generated code that uses it",
    "Run `pip install --upgrade protobuf tensorflow` as one command, and restart the kernel.",
)
_NO_DLL = _saying(
    "Windows cannot load TensorFlow's native library",
    "Install the current Microsoft Visual C++ Redistributable (x64), and use a 64-bit Python.",
    "Check that the CPU has AVX, and import TensorFlow before packages that bring their own C++ runtime.",
    "For a GPU build before 2.1, put its CUDA and cuDNN on `PATH`.",
)
_NO_AVX = _saying(
    "This CPU, or its emulator, lacks instructions that TensorFlow's build uses",
    "In a virtual machine, pass the host's CPU through. On Apple silicon, use an arm64 Python or image.",
    "Otherwise use conda-forge's TensorFlow, or build it from source.",
)

CAUSE = Cause(
    id="install.conflict",
    summary="The installed packages do not suit each other, so TensorFlow or an add-on cannot be imported",
    explanation=(
        "Each TensorFlow release works with a narrow range of NumPy, protobuf and Keras, and each add-on with one "
        "TensorFlow. Installing something else often moves one of them, and a running kernel keeps the old one loaded."
    ),
    check="Run `pip check`, or `gpudoctor check`.",
    remedies=[
        "If you have just installed something, restart the kernel.",
        "Install TensorFlow and its add-ons in one `pip install` command, so that pip picks versions that match.",
        "Or start from a new environment. On Colab and Kaggle, reset the runtime.",
    ],
    signs=[
        Sign(
            "dlopen(…libmetal_plugin",
            PROOF,
            "`tensorflow-metal` does not suit this TensorFlow or this macOS",
            advice=advice.for_package,
        ),
        Sign("compiled using NumPy 1.x cannot be run in NumPy", PROOF, _NUMPY_2, _may_be_tensorflows),
        Sign("_ARRAY_API not found", STRONG, _NUMPY_2, _may_be_tensorflows),
        Sign("module compiled against ABI version", PROOF, _NUMPY_2, _may_be_tensorflows),
        Sign("module compiled against API version", PROOF, _OLD_NUMPY, _may_be_tensorflows),
        Sign(
            "numpy.{core|_core}.{part} failed to import",
            STRONG,
            when=_may_be_tensorflows,
            advice=advice.MATCHING_NUMPY,
            gives_way=True,
        ),
        Sign("numpy.{kind} size changed, may indicate binary", STRONG, _NEW_NUMPY, names_tensorflow),
        Sign("was removed in the NumPy 2.0 release", PROOF, _NEW_NUMPY, _raised_by_a_library),
        Sign(
            "module numpy has no attribute {object|bool|int|float|str|typeDict}",
            PROOF,
            _NEW_NUMPY,
            _raised_by_a_library,
        ),
        Sign("The signature was () -> handle", PROOF, _NEW_NUMPY),
        Sign("_tf_api_names", PROOF, _NEW_NUMPY, _being_imported),
        Sign(
            "Cannot convert a symbolic {tf.|}Tensor (…strided_slice:0) to a numpy array",
            PROOF,
            _NEW_NUMPY,
            lambda match: match.report.ran_through("_constant_if_small") or re.search("lstm|gru|rnn", match.text, re.I),
        ),
        Sign("Descriptors cannot {not |}be created directly", PROOF, _STALE_PROTOS, _may_be_tensorflows),
        Sign(
            "Protobuf Gencode/Runtime …gencode {generated} runtime {runtime}",
            PROOF,
            "The generated code needs protobuf {generated}, but {runtime} is installed",
            names_tensorflow,
            advice=advice.for_protobuf,
        ),
        Sign(
            "cannot import name {builder|runtime_version} from google.protobuf", PROOF, _OLD_PROTOBUF, names_tensorflow
        ),
        Sign("cannot import name runtime_version from google.protobuf", LIKELY, _OLD_PROTOBUF, _may_be_tensorflows),
        Sign(
            "module ml_dtypes has no attribute {float|int|uint}",
            LIKELY,
            "`ml_dtypes` is older than the package that uses it",
            _may_be_tensorflows,
            advice=advice.ML_DTYPES,
        ),
        Sign("has no attribute _internal_create_key", PROOF, _OLD_PROTOBUF, names_tensorflow),
        Sign("unexpected keyword argument serialized_options", PROOF, _OLD_PROTOBUF, names_tensorflow),
        Sign("of the Protocol Buffer runtime library", STRONG, when=names_tensorflow, advice=advice.TOGETHER),
        Sign("build proto file into descriptor pool", STRONG, when=names_tensorflow, advice=advice.TOGETHER),
        Sign(
            "object has no attribute GetPrototype",
            LIKELY,
            "This protobuf is too new for the code that calls `GetPrototype`",
            lambda match: match.passage is match.report.passages[-1] and _may_be_tensorflows(match),
            advice=(
                'Run `pip install "protobuf<6"` and restart: protobuf 6 removed it. TensorFlow 2.22 needs protobuf 6, '
                "so there upgrade the package that calls it."
            ),
        ),
        Sign("DLL load failed", STRONG, _NO_DLL, names_tensorflow, gives_way=True),
        Sign("Could not find the DLL(s)", PROOF, _NO_DLL),
        Sign("was compiled to use {set} instructions, but these aren", PROOF, _NO_AVX),
        Sign("Illegal instruction", LIKELY, _NO_AVX, lambda match: names_tensorflow(match) and not match.report.errors),
        Sign(
            "version {symbols=GLIBCXX|GLIBC|CXXABI}_{needed} not found",
            PROOF,
            "TensorFlow needs `{symbols}_{needed}`, which is newer than this system's or environment's library",
            names_tensorflow,
            advice=(
                "For `GLIBCXX` or `CXXABI`, run `conda install -c conda-forge libstdcxx-ng`. `GLIBC` needs a newer "
                "system or a container."
            ),
        ),
        Sign("Failed to load the native TensorFlow runtime", LIKELY, advice=advice.for_package),
        Sign(
            "{undefined symbol|Symbol not found}: {_|}_Z",
            PROOF,
            _says_undefined,
            names_tensorflow,
            advice=advice.for_package,
        ),
        Sign(
            "libtensorflow_framework.{ending}: cannot open shared", STRONG, _says_undefined, advice=advice.for_package
        ),
        Sign("{but is an incompatible|but wrong} architecture", STRONG, _NO_AVX, names_tensorflow),
        Sign("Another metric with the same name already exists", PROOF, OTHER_KERAS, advice=advice.MATCHING_KERAS),
        Sign("cannot import name dtensor from tensorflow", PROOF, OTHER_KERAS, advice=advice.MATCHING_KERAS),
        Sign(
            "__internal__ has no attribute {register_|dispatch|tracking}",
            STRONG,
            OTHER_KERAS,
            _raised_by_a_library,
            advice=advice.MATCHING_KERAS,
        ),
        Sign(
            "This version of TensorFlow {addon} requires TensorFlow",
            PROOF,
            "TensorFlow {addon} needs another TensorFlow",
            advice=(
                "Install the TensorFlow release that the message asks for, or the add-on's release for your TensorFlow."
            ),
        ),
        Sign(
            "JAX requires ml_dtypes version",
            PROOF,
            "JAX and TensorFlow need different `ml_dtypes`",
            names_tensorflow,
            advice=advice.ML_DTYPES,
        ),
        Sign(
            "str object has no attribute decode",
            PROOF,
            _saying(
                "This Keras cannot read `.h5` files with h5py 3",
                'Run `pip install "h5py<3"`, or use TensorFlow 2.5 or later.',
            ),
            lambda match: match.report.ran_through("hdf5_format", "engine/saving"),
        ),
        Sign(
            "No module named {module}",
            STRONG,
            _saying(
                "TensorFlow is not installed for the Python that runs this code",
                "Run `%pip install tensorflow` in a cell.",
            ),
            lambda match: match["module"] == "tensorflow",
        ),
        Sign(
            "partially initialized module tensorflow",
            LIKELY,
            "A file named `tensorflow.py`, or a failed first import, hides TensorFlow",
            advice="Rename any `tensorflow.py` of your own, and restart the kernel.",
        ),
        Sign("{kind}Error:", PROOF, _says_importing, _addon_being_imported, advice=advice.for_package, gives_way=True),
        Sign("{kind}Error:", LIKELY, _says_importing, _being_imported, advice=advice.for_package),
        *MISMATCHES,
        Sign(
            "{system_error: mutex lock failed: Invalid argument|RAW: Lock blocking}",
            LIKELY,
            "On macOS, TensorFlow 2.20 and another package, often PyArrow, each load their own protobuf",
            names_tensorflow,
            advice='Import TensorFlow before PyArrow and pandas, or run `pip install "tensorflow<2.20"`.',
        ),
        Sign(
            "illegal hardware instruction",
            LIKELY,
            _NO_AVX,
            lambda match: names_tensorflow(match) and not match.report.errors,
        ),
        Sign(
            "{package=tensorflow|tensorflow-cpu|tensorflow-gpu|tensorflow-intel|tensorflow-macos|tf-keras} "
            "{version} requires {wanted:text}, but you have {name} {installed} which is incompatible",
            LIKELY,
            "`{package}` {version} needs `{wanted}`, but {installed} is installed",
            at_startup=True,
            advice=advice.for_requirement,
        ),
    ],
    examine=_examine,
)
