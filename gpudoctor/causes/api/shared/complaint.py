"""Errors about a name that does not exist. The name decides whether it is TensorFlow 1, Keras 2 or a slip."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from gpudoctor.causes.cause import HUNCH, Match, Sign, Weight
from gpudoctor.causes.shared.outdated import (
    KERAS2_KEYWORDS,
    KERAS2_MEMBERS,
    TF1_KEYWORDS,
    TF1_MEMBERS,
    is_keras2,
    is_tf1,
    public_name,
)

Era = Literal["tf1", "keras2", "slip"]

_TEMPLATES = (
    "module {module} has no attribute {name}",
    "cannot import name {name} from {module}",
    "No module named {module}",
    "{holder} object has no attribute {name}",
    "{callee}() got an unexpected keyword argument {name}",
    "TypeError: Got an unexpected keyword argument {name}",
    "Unrecognized keyword arguments passed to {callee}: {name}",
    "Unrecognized keyword arguments: {name}",
    "{Argument(s)|Arguments} not recognized: {name}",
    "Keyword argument not understood:{,|} {name}",
    "Invalid keyword argument{(s)|} in {callee}{()|}: {name}",
    "{name} is not a valid argument, kwargs should be empty",
    "Unrecognized arguments in {callee} Callback: {name}",
    "The following argument(s) are not supported{ with the native Keras format|}: {name}",
    "Unexpected keyword argument passed to {callee}: {name}",
)
_OUR_CLASSES = re.compile(
    r"(?:tensorflow|keras)\.[\w.]+|Sequential|Functional|History|(?:Eager|Keras|Ragged|Sparse)Tensor|TensorShape"
    r"|_[A-Z]\w+Dataset|(?:Batch|Prefetch|Map|ParallelMap|TensorSlice|Take|Shuffle|Repeat|Cache|Zip)Dataset|DatasetV\d\w*"
    r"|TFRecordDataset\w*|(?:Owned|Directory|DataFrame|NumpyArray)Iterator|ImageDataGenerator|ResourceVariable"
    r"|_UserObject|AutoTrackable|(?:TensorFlow|Base)Trainer|Dense|InputLayer|\w*(?:Conv|Pooling)[123]D\w*|Flatten"
    r"|BatchNormalization|TextVectorization|ModelCheckpoint|GradientTape|(?:Mirrored|TPU)Strategy\w*|LossScaleOptimizer\w*"
    r"|_\w*DatasetV\d|(?:Mirrored|Distributed|Ref|Keras)Variable|PerReplica|IndexedSlices|TensorSpec|TensorArray|KerasLayer"
    r"|(?:Func|_?Concrete)(?:Graph|Function)|_WrapperFunction|TimeDistributed|Bidirectional|SimpleRNN|StringLookup"
    r"|LayerNormalization|UpSampling[123]D|ZeroPadding[123]D|Keras(?:Classifier|Regressor)|TensorBoard|\w+Crossentropy"
)
# PyTorch and others have these too.
_SHARED_CLASSES = re.compile(
    r"Model|Adam\w*|SGD|RMSprop|Nadam|LSTM|GRU|Embedding|Dropout|Activation|Concatenate|EarlyStopping|ReduceLROnPlateau"
    r"|Mean\w*|\w*Accuracy|AUC|Precision|Recall|Variable|Layer|Trainer|Tokenizer"
    r"|Lambda|Reshape|Add|Normalization|MultiHeadAttention|Adagrad|Adadelta"
)
_PUBLIC_PATH = re.compile(r"(?:tensorflow|keras)(?:\.(?!_|src\b|python\b|core\b(?<=tensorflow.core))\w+)+")
_KERAS_ONLY_KEYWORDS = ("workers", "use_multiprocessing", "max_queue_size", "nb_epoch")
_KERAS_WORDS = re.compile(
    r"nb_(?:epoch|filter|row|col|val_samples|worker|words)|border_mode|samples_per_epoch|show_accuracy|[Wb]_regularizer"
    r"|kernel_(?:initializer|regularizer)|return_sequences|ragged|partition_info|include_top|custom_objects|class_mode"
    r"|label_mode|run_eagerly|jit_compile|experimental_\w+|input_signature|reduction_indices|keep_prob|num_parallel_calls"
)
_KERAS_CALLS = re.compile(
    r"(?:fit|predict|evaluate)_generator|flow_from_\w+|\w+_dataset_from_directory|from_tensor_slices"
)


@dataclass(frozen=True)
class Complaint:
    """The name that an error misses, and what lacks it."""

    kind: Literal["module", "member", "keyword"]
    owner: str  # the module, the class or the function; it may be empty
    name: str

    @property
    def dotted(self) -> str:
        return ".".join(filter(None, (self.owner, self.name)))

    @property
    def era(self) -> Era:
        if self.kind == "module":
            if is_tf1(self.dotted):
                return "tf1"
            return "keras2" if is_keras2(self.dotted) else "slip"
        if self.kind == "member":
            if self.name in TF1_MEMBERS and "Dataset" in self.owner:
                return "tf1"
            return "keras2" if self.name in KERAS2_MEMBERS else "slip"
        if self.name.startswith("nb_"):  # Keras 1's, which Keras 2 refused too
            return "slip"
        if self.name in KERAS2_KEYWORDS:
            return "keras2"
        return "tf1" if self.name in TF1_KEYWORDS else "slip"


def complaint_of(match: Match) -> Complaint:
    name = re.sub(r"^\W*(\w*).*", r"\1", match.fields.get("name", ""))
    if "module" in match:
        dotted = public_name(".".join(filter(None, (match["module"].rstrip(";"), name))))
        module, _, last_part = dotted.rpartition(".")
        return Complaint("module", module, last_part)
    if "holder" in match:
        return Complaint("member", match["holder"], name)
    return Complaint("keyword", match.fields.get("callee", "").removesuffix(".__init__"), name)


def is_complaint(match: Match) -> bool:
    return "module" in match or "name" in match


def complaint_signs(
    era: Era, weight: Weight, says: Callable[[Complaint], str], advises: Callable[[Complaint], str]
) -> list[Sign]:
    """Signs for the complaints of one era. Where the text cannot show that the object is ours, examining it may."""

    def of_era(match: Match) -> bool:
        return era == "slip" or complaint_of(match).era == era

    def stated(match: Match) -> bool:
        return complaint_of(match).era == era and _is_ours(match)

    def headline(match: Match) -> str:
        return says(complaint_of(match))

    def advice(match: Match) -> str:
        return advises(complaint_of(match))

    signs = [Sign(template, weight, headline, stated, advice=advice) for template in _TEMPLATES]
    return signs + [Sign(template, HUNCH, when=of_era) for template in _TEMPLATES]


def is_our_callee(match: Match) -> bool:
    """Whether the function in a bare TypeError is ours: by its name, its argument, or how the user's line spells it."""
    callee = match.fields.get("callee", "")
    owner = callee.partition(".")[0]
    if _OUR_CLASSES.fullmatch(owner) or _KERAS_CALLS.fullmatch(callee):
        return owner != "Sequential" or "torch" not in match.report.text
    if re.search(r"required positional arguments?: (?:units|filters)\b", match.report.messages):
        return callee.endswith("__init__")
    name = r"[A-Z]\w+" if callee == "__init__" else re.escape(re.sub(r"_v\d$", "", owner))
    spelt = rf"\b(?:tf|keras)\.(?:\w+\.)*{name}\("
    return any(re.search(spelt, frame.source) for frame in match.report.frames[-1:])


def _is_ours(match: Match) -> bool:
    """Whether the text alone shows that the complaint is about TensorFlow or Keras."""
    complaint, report = complaint_of(match), match.report
    if report.ran_through("/torch/", "tensorflow_addons"):
        return False
    if complaint.kind == "module":
        return _is_a_public_path(complaint, match)
    owner = complaint.owner.partition(".")[0] if complaint.kind == "keyword" else complaint.owner
    if _OUR_CLASSES.fullmatch(owner):
        return complaint.era != "slip" or not complaint.name.startswith("_")
    in_context = report.from_tensorflow or bool(re.search(r"\b(?:tf|keras)\.", report.text))
    if complaint.kind == "member":
        return bool(_SHARED_CLASSES.fullmatch(owner)) and (in_context or complaint.era == "keras2")
    return _is_our_keyword(complaint, match, owner, in_context)


def _is_a_public_path(complaint: Complaint, match: Match) -> bool:
    """An internal name that another package misses means that packages disagree, and is no slip of the user's."""
    is_private = complaint.name.startswith("_") and not complaint.name.startswith("__")
    is_own_slip = is_private and all(frame.is_users for frame in match.report.frames)
    return bool(_PUBLIC_PATH.fullmatch(complaint.owner if is_own_slip else complaint.dotted))


def _is_our_keyword(complaint: Complaint, match: Match, owner: str, in_context: bool) -> bool:
    if _KERAS_WORDS.fullmatch(complaint.name):
        return True
    is_outdated = complaint.era != "slip"
    is_pythons_wording = "got an unexpected" in match.text.lower()
    if not is_pythons_wording:
        return in_context or is_outdated or bool(owner) or "not understood" in match.text
    is_keras_fit = owner in ("fit", "Model") and complaint.name in _KERAS_ONLY_KEYWORDS
    return is_keras_fit or is_our_callee(match) or match.report.from_tensorflow or (in_context and is_outdated)
