"""The batch on a card against the largest power of two that fits, after a real out-of-memory error in 200 MiB.

python benchmarks/memory_offers.py [NAME ...]

It leaves XLA out: on the CPU, TensorFlow crashes when a compiled step passes this allocator's limit.
"""

import sys
import tempfile
from pathlib import Path

from table import finish, row

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "tests"))
from kernels import LIMITED_MEMORY, Kernel  # noqa: E402

SETUP = f"import sys\nsys.path.append({str(HERE)!r})\nfrom memory import ARCHITECTURES, activations, batch_for, fits"


def compare(kernel, name):
    kernel.execute("get_ipython().reset()", silent=True)
    kernel.run("%reload_ext gpudoctor", "%gpudoctor free", SETUP)
    kernel.run(f"model = ARCHITECTURES[{name!r}]()\nexample = batch_for(model, 1).unbatch()")
    too_many = 1 << int(3 * (200 << 20) / kernel.value("activations(model, True).total")).bit_length()
    found = kernel.diagnose(
        "model.compile('adam', 'sparse_categorical_crossentropy', jit_compile=False)",
        f"data = example.repeat({too_many}).batch({too_many})",
        "model.fit(data, verbose=0)",
    )
    offered = int(found.fixes[0].title.split()[-1])
    kernel.run("%gpudoctor free")
    largest = offered // 2
    while kernel.value(f"fits(model, {2 * largest})"):
        largest *= 2
    row(f"{name}: largest / offered", largest / offered, f"{offered} offered", at_least=1, at_most=2)


with tempfile.TemporaryDirectory() as folder:
    kernel = Kernel(folder, LIMITED_MEMORY)
    try:
        kernel.run(SETUP)
        for name in sys.argv[1:] or kernel.value("list(ARCHITECTURES)"):
            compare(kernel, name)
    finally:
        kernel.close()
finish()
