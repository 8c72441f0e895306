"""Records for tests of what the user sees."""

from dataclasses import replace

from gpudoctor.core.checkup import Checkup, Link
from gpudoctor.core.diagnosis import Candidate, Diagnosis, Edit, Evidence, Fix, LayerStep, Location
from gpudoctor.core.machine import Gpu, GpuProcess, Holder, Machine, Ram, TensorFlowMemory

GIB = 2**30
PROCESSES = (
    GpuProcess(77, "python", GIB, notebook="other.ipynb"),
    GpuProcess(41, "python", 13 * GIB, is_this_kernel=True),
)
T4 = Gpu(0, "Tesla T4", "GPU-1f2e", 15 * GIB, 14 * GIB, 87, 61, (7, 5), PROCESSES, 0, TensorFlowMemory(GIB, 9 * GIB))
MACHINE = Machine((T4,), "550.54.15", "12.4", Ram(2 * GIB, 12 * GIB, this_kernel=GIB))
SET_IN = Location(2, cell=3, source="rows = 500")
FIX = Fix(
    "Size the table from the data and train again",
    "%%gpudoctor apply 0123abcd\nrows = int(ids.max()) + 1  # was 500\n"
    'model = build("small")\nhistory = model.fit(ids, y, epochs=2)',
    consequences=("Rebuilds `model`: its weights restart.",),
    edits=(Edit("rows = 500", "rows = int(ids.max()) + 1  # was 500", 3),),
    grade="exact",
    runs="Then it finishes cell [4].",
)
DIAGNOSIS = Diagnosis(
    "model.index-out-of-range",
    "Embedding `words` has 500 rows, but `ids` holds ids up to 811",
    "confirmed",
    explanation="An Embedding needs one row for every id.",
    error_type="InvalidArgumentError",
    root_message="indices[3,1] = 640 is not in [0, 500)",
    node="net/words/GatherV2",
    op="GatherV2",
    device="CPU:0",
    failed_at=Location(1, cell=5, source="history = model.fit(ids, y, epochs=2)"),
    set_in=SET_IN,
    evidence=(Evidence("144 of 1164 ids are 500 or more."), Evidence("The input has shape (None, 12).")),
    ignore=("The frames from `asyncio` only show how the kernel started.",),
    layers=(LayerStep("input", "(None, 12)"), LayerStep("words", "500 × 8", True), LayerStep("head", "(None, 1)")),
    fixes=(FIX, Fix("Count the ids", "print((ids >= rows).sum())", kind="investigate")),
    remedies=("Take the size from the tokenizer.",),
    machine=MACHINE,
    holders=(Holder("ids", "array", 3 * GIB),),
    native_log="W0000 local_rendezvous.cc:404] aborting",
    full_error="\x1b[31mTraceback\x1b[0m (most recent call last)",
)
SILENT = replace(DIAGNOSIS, trigger="silent", layers=(), ignore=(), holders=(), full_error="", native_log="")
CHECKUP = Checkup(
    "TensorFlow cannot use the GPU: cuDNN is too old",
    MACHINE,
    (
        Link("Driver", "ok", "550.54.15", "525 or newer"),
        Link("cuDNN", "broken", "8.9", "9.3", ("From `nvidia-cudnn-cu12`.",), fix=Fix("Upgrade", "%pip list")),
        Link("XLA", "unknown", "not checked", remedies=("Import TensorFlow first.",)),
    ),
    DIAGNOSIS.holders,
)

MARKUP = "</pre></div><img src=x onerror=window.hacked=1><script>window.hacked=1</script>\"' $a^2$ &amp;"


def with_text_everywhere(text):
    """A diagnosis with `text` in every field that the user's names and data can reach."""
    place = Location(1, file=text, source=text)
    gpu = replace(T4, name=text, processes=(GpuProcess(1, text),))
    return Diagnosis(
        "unknown",
        f"{text} `{text}`",
        "undecided",
        **dict.fromkeys(["explanation", "error_type", "root_message", "node", "op", "device"], text),
        **dict.fromkeys(["native_log", "full_error"], text),
        failed_at=place,
        evidence=(Evidence(text, text),),
        ignore=(text,),
        layers=(LayerStep(text, text),),
        candidates=(Candidate(text, text, text),),
        fixes=(Fix(text, f"name = {text!r}\nif name:\n    print(len(name))", (text,)),),
        remedies=(text,),
        machine=Machine((gpu,), text, text, notes=(text,)),
        holders=(Holder(text, text, 1),),
    )
