"""Real errors of PyTorch and JAX. `meta`, and `lazy`, which has values, stand in for a GPU."""

import re

import pytest

pytestmark = pytest.mark.backend


def mixed(kernel, *cells):
    found = kernel.diagnose(*cells)
    assert found and (found.cause, found.framework) == ("device.mixed", "PyTorch"), found and found.text
    return found


def added(fix):
    return [line.strip() for edit in fix.edits for line in edit.new.splitlines() if line not in edit.old.splitlines()]


SCALE = """
class Scale(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(4))
        self.offsets = torch.arange(4.0)
    def forward(self, x):
        return {}
device = torch.device("meta")
X, y = torch.randn(8, 4), torch.randn(8, 4)
model = Scale()
"""


def test_the_batch_and_the_labels_that_it_meets_next_go_to_the_models_device(plain):
    loop = """
    for xb, yb in DataLoader(TensorDataset(X, y), 4):
        out = model(xb)
        loss = nn.functional.mse_loss(out, yb)
        kept = yb.numpy()
        right = (out.argmax(1) == yb[:, 0]).sum()
    """
    found = mixed(plain, SCALE.format("x * self.weight"), "model.to(device)", loop)
    assert (found.headline, found.confidence) == ("`model` is on `meta`, but `xb` is on `cpu`", "confirmed")
    assert added(found.fixes[0]) == [
        "out = model(xb.to(device))",
        "loss = nn.functional.mse_loss(out, yb.to(device))",
        "right = (out.argmax(1) == yb[:, 0].to(device)).sum()",
    ]
    plain.apply(found)
    assert plain.value("loss.device.type") == "meta"


def test_a_model_that_was_never_moved_is_moved_and_not_made_anew(plain):
    found = mixed(plain, SCALE.format("x * self.weight"), "before = model", "out = model(X.to(device))")
    assert "`model` is on `cpu`" in found.headline and added(found.fixes[0]) == ["model.to(device)"], found.text
    plain.apply(found)
    assert plain.value("[out.device.type, before is model]") == ["meta", True]


@pytest.mark.parametrize(
    ("forward", "line"),
    [
        ("x + self.offsets", "return x + self.offsets.to(x.device)"),
        ("x + torch.zeros(x.size(0), 4)", "return x + torch.zeros(x.size(0), 4, device=x.device)"),
    ],
)
def test_a_tensor_that_a_module_leaves_on_the_cpu_follows_its_input(plain, forward, line):
    found = mixed(plain, SCALE.format(forward), "model.to(device)\nX = X.to(device)", "out = model(X)")
    assert added(found.fixes[0]) == [line], found.text
    plain.apply(found)
    assert plain.value("out.device.type") == "meta"


def test_weights_that_were_never_loaded_get_no_move_to_meta(plain):
    found = mixed(plain, "weights = torch.ones(4, device='meta')\nx = torch.ones(4)", "x + weights")
    assert not found.fixes and "Load real weights" in found.remedies[0] and "`weights` is on `meta`" in found.headline


def test_a_weight_that_is_being_trained_is_not_swapped_for_a_copy(plain):
    setup = "device = 'meta'\nw, x = torch.ones(4, requires_grad=True), torch.ones(4).to(device)"
    found = mixed(plain, setup, "w * x")
    assert "`w` is on `cpu`" in found.headline and not found.fixes


def test_a_layer_that_was_added_after_the_move_is_named(plain):
    cells = "model = nn.Sequential(nn.LayerNorm(4)).to('meta')\nmodel.append(nn.PReLU(4))"
    found = plain.diagnose(cells, "x = torch.ones(2, 4, device='meta')", "model(x)")
    assert found.headline == "`model[0]` is on `meta`, but `model[1]` is on `cpu`"


@pytest.mark.parametrize(
    ("cell", "line"),
    [
        ("result = scores.numpy()", "result = scores.cpu().numpy()"),
        ("result = (scores * 1).detach().numpy()", "result = (scores * 1).detach().cpu().numpy()"),
        ("result = np.asarray(scores)", "result = np.asarray(scores.cpu())"),
        ("result = np.array(parts)", "result = np.array([tensor.cpu() for tensor in parts])"),
    ],
)
def test_a_tensor_is_copied_to_the_host_for_numpy(plain, cell, line):
    found = mixed(plain, "import numpy as np\nscores = torch.arange(3.0).to('lazy')\nparts = list(scores)", cell)
    assert added(found.fixes[0]) == [line], found.text
    plain.apply(found)
    assert plain.value("result.tolist()") == [0, 1, 2]


def test_jax_arrays_on_two_devices(plain):
    setup = "import jax\na, b = (jax.device_put(jax.numpy.ones(2), device) for device in jax.devices())"
    found = plain.diagnose(setup, "a + b")
    assert (found.cause, found.framework) == ("device.mixed", "JAX") and "device_put" in found.remedies[0]


@pytest.mark.parametrize(
    ("cell", "framework"), [("torch.ones(2).cuda()", "PyTorch"), ("import jax\njax.devices('gpu')", "JAX")]
)
def test_asking_for_a_gpu_that_is_not_there(plain, cell, framework):
    if plain.value("torch.cuda.is_available()"):
        pytest.skip("this machine has a GPU")
    found = plain.diagnose(cell)
    assert found.cause in ("cuda.no-gpu", "cuda.driver") and found.framework == framework
    assert "TensorFlow" not in found.text


def test_the_kernels_own_assertion_is_read_from_the_native_log(plain):
    line = (
        b"Loss.cu:250: nll_loss_forward: block: [0,0,0], thread: [3,0,0] Assertion `t >= 0 && t < n_classes` failed.\n"
    )
    found = plain.diagnose(
        f"import os\nos.write(2, {line})\nraise RuntimeError('CUDA error: device-side assert triggered')"
    )
    assert found.cause == "model.label-out-of-range" and "Restart the kernel" in found.text and not found.fixes


@pytest.mark.parametrize(
    "cell",
    [
        "nn.Linear(3, 2)(torch.ones(4))",
        "nn.functional.cross_entropy(torch.ones(1, 3), torch.tensor([5]))",
        "nn.Embedding(3, 2)(torch.tensor([5]))",
        "nn.Conv1d(1, 1, 1)(torch.ones(1, 1, 2).double())",
        "torch.empty(2**60, dtype=torch.uint8)",
        "torch.ones(2, requires_grad=True).numpy()",
        "torch.load('missing.pt')",
        "import jax\njax.numpy.ones(3) + jax.numpy.ones(4)",
        "import jax\njax.jit(lambda x: float(x))(1.0)",
        "import jax\njax.numpy.ones(2**45).block_until_ready()",
    ],
)
def test_their_other_errors_look_exactly_as_without_us(plain, cell):
    def outcome():
        result = plain.execute(cell)
        assert not result.ok
        return re.sub(r"(In\s?\[|input-)\d+|\d+\.py", "", str([result.traceback, result.shown()]))

    with_us = outcome()
    assert plain.last() is None
    plain.run("%unload_ext gpudoctor")
    assert with_us == outcome()
