"""A path, pattern or file-system scheme is wrong."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpudoctor.causes.cause import HUNCH, LIKELY, POSSIBLE, PROOF, STRONG, Cause, Finding, Match, Sign, advising
from gpudoctor.scene.python_reads import EMPTY_IMAGE, NONE_FOR_AN_IMAGE

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_NO_CHECKPOINT = "There is no checkpoint at the path"
_NO_FILE = "`{path}` does not exist"
_MAKE_THE_FOLDER = "Make the folder first, with `os.makedirs(folder, exist_ok=True)`."
_SAVED_MODEL_FOLDER = (
    "Give the folder that holds `saved_model.pb`. If it is a cached download, delete that folder and fetch it again."
)
_USE_THE_PREFIX = (
    "Pass the checkpoint's prefix, without `.index` or `.data-…`, as `tf.train.latest_checkpoint(folder)` gives it."
)


def _examine(scene: Scene, match: Match) -> Finding | None:
    from gpudoctor.causes.data.file_not_found.missing_paths import find_missing

    return find_missing(scene)


def _is_no_library(match: Match) -> bool:
    """The loader, the driver check and the search for CUDA tools use the same words."""
    words = ("shared object", "dlerror", "dlopen", "libdevice", "ptxas", "nvlink", "/proc/", "/sys/", "cuda", ".so")
    return match.passage.kind != "native" and not any(word in match.passage.message.lower() for word in words)


def _scheme(match: Match) -> str:
    if match["scheme"] == "[local]":
        return "A TPU node cannot reach this machine's files: data and checkpoints must be in a `gs://` bucket"
    return f"This TensorFlow cannot open `{match['scheme']}://` paths"


def _for_a_scheme(match: Match) -> str:
    if match["scheme"] == "[local]":
        return "Copy the data to a bucket, and give `gs://` paths for the data and the checkpoints."
    if match["scheme"].startswith("http"):
        return "Download the file first, with `keras.utils.get_file(origin=url)`."
    return "Copy the files to this machine, or install the `tensorflow-io` for your TensorFlow and import it first."


def _for_a_path(match: Match) -> str:
    if match.report.has("/content/{drive|gdrive}"):
        return 'Mount Drive with `google.colab.drive.mount("/content/drive")`, then check the path with `os.listdir`.'
    if match.report.has("{/kaggle/|../}input"):
        return 'Attach the data set to the notebook, and take its path from `os.listdir("/kaggle/input")`.'
    return "Correct the path: compare it with `os.listdir` of its folder. A relative one starts at `os.getcwd()`."


def _is_a_model(match: Match) -> bool:
    """h5py says this of any file."""
    return any(word in match["path"].lower() for word in ("weights", "keras"))


CAUSE = Cause(
    id="data.file-not-found",
    summary="A path or pattern matches no file",
    explanation="A relative path starts at the kernel's working folder, and names are case-sensitive on Linux. "
    "A pipeline opens its files only when it is read.",
    check="Print `os.getcwd()`, and list the folder with `os.listdir`.",
    remedies=[
        "Compare the path with what the folder holds: case, extension, and one folder level more or less.",
        "On Colab, mount Drive again after each restart. On Kaggle, attach the data set; it is under `/kaggle/input`.",
        "For `s3://` or `hdfs://`, install and import `tensorflow_io`. Download `http://` files first, with "
        "`keras.utils.get_file`. A TPU node reads only `gs://`.",
    ],
    signs=advising(
        _for_a_path,
        [
            Sign("{path}; No such file or directory", STRONG, _NO_FILE, when=_is_no_library, generic=True),
            Sign("No such file or directory: {path}", STRONG, _NO_FILE, when=_is_no_library, generic=True),
            Sign("No such file or directory", STRONG, when=_is_no_library, generic=True, gives_way=True),
            Sign(
                "{path}; Is a directory",
                STRONG,
                "`{path}` is a folder, but is read as a file",
                advice="Pass the files in the folder, with a pattern that matches no subfolder.",
            ),
            Sign("{path}; Not a directory", STRONG, "A part of `{path}` is a file, not a folder"),
            Sign("Could not find directory {path}", PROOF, "The folder `{path}` does not exist"),
            Sign("files matched pattern: {path}", PROOF, "No file matches `{path}`"),
            Sign("No files match {path}", STRONG, generic=True),
            Sign("Found no files {at|matching} {path}", STRONG, "No file matches `{path}`", generic=True),
            Sign(
                "No {images|audio files|text files} found in directory {path}",
                STRONG,
                "No usable file is in `{path}`",
                advice=(
                    "Give the folder that holds a subfolder for each class, with files that end in a format that Keras "
                    "reads."
                ),
            ),
            Sign("{NewRandomAccessFile|NewWritableFile} failed to Create/Open: {path}", STRONG, _NO_FILE),
            Sign("FindFirstFile failed for: {path}", STRONG, _NO_FILE),
            Sign(
                "Failed to create a {NewWriteableFile|directory}: … {No such file|cannot find the path}",
                STRONG,
                advice=_MAKE_THE_FOLDER,
            ),
            Sign("The system cannot find the {file|path} specified", STRONG, when=_is_no_library, generic=True),
            Sign("File not found: filepath={path}", PROOF, "`{path}` does not exist, or is no `.keras` archive"),
            Sign("No file or directory found at {path}", PROOF, _NO_FILE),
            Sign(
                "SavedModel file does not exist at: {path}",
                STRONG,
                "There is no SavedModel at `{path}`",
                advice=_SAVED_MODEL_FOLDER,
            ),
            Sign(
                "Failed to find any matching files for {path}",
                PROOF,
                "No checkpoint has the prefix `{path}`",
                advice=_USE_THE_PREFIX,
            ),
            Sign(
                "find checkpoint file or checkpoints in given directory",
                STRONG,
                "The folder holds no checkpoint",
                advice=_USE_THE_PREFIX,
            ),
            Sign(
                "The passed save_path is not a valid checkpoint: {path}",
                STRONG,
                "No checkpoint has the prefix `{path}`",
                advice=_USE_THE_PREFIX,
            ),
            Sign("File system scheme {scheme} not implemented", PROOF, _scheme, advice=_for_a_scheme),
            Sign("The specified {path|bucket} gs://{path} was not found", PROOF, "`gs://{path}` does not exist"),
            Sign("Error executing an HTTP request: HTTP response code 404", STRONG, "An object is not in its bucket"),
            Sign(
                "Input filename of ReadFile Op has type float32",
                STRONG,
                "The list of files is empty, so TensorFlow took it for a list of floats",
            ),
            Sign("string_input_producer requires a non-null input tensor", STRONG, "The list of files is empty"),
            Sign("is closed and has insufficient elements (requested 1, current size 0)", POSSIBLE),
            Sign("{not NoneType|NoneType object has no attribute|filepath=None}", HUNCH, generic=True),
            Sign(
                EMPTY_IMAGE,
                STRONG,
                "`cv2.imread` gave None, as it does for a file that is missing or damaged",
                generic=True,
                advice="Print the path whenever `cv2.imread` gives None, and check its folder and its extension.",
                gives_way=True,
            ),
            *(Sign(template, HUNCH) for template in (EMPTY_IMAGE, *NONE_FOR_AN_IMAGE)),
            Sign("No such file or directory", HUNCH, when=lambda match: match.report.ran_through("__getitem__")),
            Sign("buffer_size must be greater than {zero|0}", HUNCH),
            Sign("NotFoundError: …; No such file or directory", STRONG, when=_is_no_library, gives_way=True),
            Sign(
                "{Unsuccessful TensorSliceReader constructor|Failed to get matching files on}",
                STRONG,
                _NO_CHECKPOINT,
                advice=_USE_THE_PREFIX,
                gives_way=True,
            ),
            Sign(
                "{Error when restoring from checkpoint or SavedModel at|Cant load save_path when it is None}",
                LIKELY,
                _NO_CHECKPOINT,
                advice=_USE_THE_PREFIX,
            ),
            Sign(
                "appears to be a SavedModel directory, but checkpoint either",
                LIKELY,
                _NO_CHECKPOINT,
                advice=_USE_THE_PREFIX,
            ),
            Sign(
                "Could not find trained model in model_dir",
                STRONG,
                _NO_CHECKPOINT,
                advice=_USE_THE_PREFIX,
            ),
            Sign(
                "{SavedModel file does not exist|Could not find SavedModel .pb}",
                STRONG,
                "There is no SavedModel at the path",
                advice=_SAVED_MODEL_FOLDER,
                gives_way=True,
            ),
            Sign(
                "Unable to {synchronously |}open file (…name = {path:text}, errno = 2,", STRONG, _NO_FILE, _is_a_model
            ),
            Sign(
                "Found 0 {images belonging to|validated image filenames|files belonging to}",
                POSSIBLE,
                "No image was found at the path",
                at_startup=True,
            ),
            Sign("{No files matched pattern|No file or directory found at|No images found in directory}", LIKELY),
            Sign(
                "FailedPreconditionError: {path:text} is not a directory",
                LIKELY,
                "TensorFlow cannot use `{path}` as a folder",
            ),
            Sign(
                "{path} contains neither saved_model.pb nor",
                STRONG,
                "`{path}` holds no SavedModel, as when a cached download was emptied",
                advice=_SAVED_MODEL_FOLDER,
            ),
            Sign(
                "Parent directory of {path} doesnt exist, cant save",
                STRONG,
                "The folder for `{path}` does not exist",
                advice=_MAKE_THE_FOLDER,
            ),
        ],
    ),
    examine=_examine,
)
