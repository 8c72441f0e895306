"""The batch-size fix for PyTorch and JAX, in a real kernel."""

import pytest

pytestmark = pytest.mark.backend

DATA = "X, y = torch.randn(128, 4), torch.randint(0, 3, (128,))\ndata = TensorDataset(X, y)"
MODEL = """
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 3)
    def forward(self, x):
        return self.fc(fits(x, LIMIT[0]))

LIMIT = [16]
device = torch.device("cpu")
model = Net().to(device)
opt = torch.optim.Adam(model.parameters())
loss_fn = nn.CrossEntropyLoss()
"""
LOOP = """
losses = []
for epoch in range(3):
    model.train()
    for xb, yb in loader:
        xb, yb = xb.to(device), yb.to(device)
        loss = loss_fn(model(xb), yb)
        loss.backward()
        opt.step()
        opt.zero_grad()
    losses.append(loss.item())
"""
HELPERS = """
def train_epoch(net, batches):
    for xb, yb in batches:
        xb, yb = xb.to(device), yb.to(device)
        opt.zero_grad()
        loss = loss_fn(net(xb), yb)
        loss.backward()
        opt.step()
    return loss.item()

def evaluate(net, batches):
    right = 0
    with torch.no_grad():
        for xb, yb in batches:
            right += (net(xb).argmax(1) == yb).sum().item()
    return right
"""
STEPS = "int(opt.state[model.fc.weight]['step'])"


def edited(fix):
    return [line for edit in fix.edits for line in edit.new.splitlines() if line not in edit.old.splitlines()]


def diagnosed(kernel, *cells):
    found = kernel.diagnose(*cells)
    assert found.cause == "memory.gpu-oom" and "TensorFlow" not in found.text and "keras" not in found.text.lower()
    return found


@pytest.mark.parametrize(
    ("cell", "line"),
    [
        (
            "loader = DataLoader(data, batch_size=64, shuffle=True)",
            "loader = DataLoader(data, batch_size=16, shuffle=True)",
        ),
        ("BS = 64\nloader = torch.utils.data.DataLoader(data, BS)", "BS = 16"),
        ("class CFG:\n    batch = 64\nloader = DataLoader(data, batch_size=CFG.batch)", "    batch = 16"),
        (
            "cfg = {'bs': 64}\ndef batches(ds, n):\n    return DataLoader(ds, batch_size=n)\n"
            "loader = batches(data, cfg['bs'])",
            "cfg = {'bs': 16}",
        ),
    ],
)
def test_the_batch_is_made_smaller_where_it_is_set_and_the_model_stays(plain, cell, line):
    found = diagnosed(plain, DATA, cell, MODEL, "before = model, X", LOOP)
    assert edited(found.fixes[0]) == [line], found.text
    assert "over" not in str(found.fixes[0].consequences)
    plain.apply(found)
    assert plain.value(f"[{STEPS}, len(losses), before[0] is model, before[1] is X]") == [24, 3, True, True]


@pytest.mark.parametrize(
    "loop",
    [
        LOOP + "    LIMIT[0] = 16 if epoch == 1 else LIMIT[0]",
        HELPERS + "losses = []\nfor epoch in range(3):\n    losses.append(train_epoch(model, loader))\n"
        "    LIMIT[0] = 16 if epoch == 1 else LIMIT[0]",
    ],
    ids=["inline", "helper"],
)
def test_finished_epochs_are_neither_lost_nor_repeated(plain, loop):
    found = diagnosed(plain, DATA, "loader = DataLoader(data, batch_size=64)", MODEL, "LIMIT[0] = 64", loop)
    assert "starts the epoch that failed again" in str(found.fixes[0].consequences), found.text
    plain.apply(found)
    assert plain.value(f"[{STEPS}, len(losses)]") == [2 + 2 + 8, 3]


def test_a_failed_evaluation_leaves_the_training_batch_and_the_trained_epoch_alone(plain):
    loaders = "BS = 16\nloader = DataLoader(data, batch_size=BS)\nheld_out = DataLoader(data, batch_size=BS)"
    loop = """
    scores = []
    for epoch in range(2):
        LIMIT[0] = 16
        train_epoch(model, loader)
        LIMIT[0] = 4
        scores.append(evaluate(model, held_out))
    """
    found = diagnosed(plain, DATA, loaders, MODEL, HELPERS, loop)
    assert edited(found.fixes[0]) == ["held_out = DataLoader(data, batch_size=4)"], found.text
    plain.apply(found)
    assert plain.value(f"[{STEPS}, len(scores)]") == [16, 2]


def test_training_in_an_earlier_cell_is_kept_and_not_repeated(plain):
    cells = DATA, "BS = 64\nloader = DataLoader(data, batch_size=BS)", MODEL, "LIMIT[0] = 64", LOOP, "LIMIT[0] = 16"
    found = diagnosed(plain, *cells, "# fine-tune\n" + LOOP.replace("range(3)", "range(1)"))
    plain.apply(found)
    assert plain.value(STEPS) == 6 + 8


@pytest.mark.parametrize(
    "also",
    [
        "schedule = torch.optim.lr_scheduler.OneCycleLR(opt, 0.1, total_steps=3 * len(loader))",
        "model = Net()\nmodel.rows = BS\nmodel.fc = nn.Linear(4, BS)\nopt = torch.optim.Adam(model.parameters())",
    ],
    ids=["schedule", "model"],
)
def test_what_is_half_trained_is_not_made_anew(plain, also):
    loop = LOOP + "    LIMIT[0] = 16"
    found = diagnosed(plain, DATA, "BS = 64\nloader = DataLoader(data, BS)", MODEL, also, "LIMIT[0] = 64", loop)
    (fix,) = found.fixes
    assert fix.edits and not fix.code and "Restart and Run All" in fix.runs, found.text


def test_finished_folds_are_not_trained_again(plain):
    folds = """
    def run(fold):
        net = Net()
        opt = torch.optim.Adam(net.parameters())
        for xb, yb in DataLoader(data, batch_size=BS):
            loss_fn(net(xb), yb).backward()
            opt.step()
        done.append(fold)
        LIMIT[0] = 16

    del model, opt
    BS, LIMIT[0], done = 64, 64, []
    """
    found = diagnosed(plain, DATA, MODEL, folds, "before = done", "for fold in range(3):\n    run(fold)")
    plain.apply(found)
    assert plain.value("[done, before is done]") == [[0, 1, 2], True]


def test_a_split_that_has_been_trained_on_is_not_drawn_again(plain):
    loaders = """
    def loaders(size):
        first, second = random_split(data, [96, 32])
        return DataLoader(first, size), DataLoader(second, size)
    loader, held_out = loaders(64)
    """
    found = diagnosed(plain, DATA, loaders, MODEL, "LIMIT[0] = 64", LOOP + "    LIMIT[0] = 16")
    assert found.fixes[0].edits and not found.fixes[0].code, found.text


def test_a_size_that_is_also_written_into_a_shape_makes_the_fix_a_guess(plain):
    loop = LOOP.replace("model(xb)", "model(xb.view(64, -1))")
    found = diagnosed(plain, DATA, "loader = DataLoader(data, batch_size=64)", MODEL, loop)
    assert found.fixes[0].grade == "guess" and "xb.view(64, -1)" in found.text


def test_slices_cut_by_a_constant_still_cover_each_row_once(plain):
    loop = """
    seen = 0
    for start in range(0, len(X), BATCH_SIZE):
        loss = loss_fn(model(X[start : start + BATCH_SIZE]), y[start : start + BATCH_SIZE])
        loss.backward()
        opt.step()
        seen += len(X[start : start + BATCH_SIZE])
    """
    plain.apply(diagnosed(plain, DATA, "BATCH_SIZE = 64", MODEL, loop))
    assert plain.value(f"[seen, {STEPS}]") == [128, 8]


def test_half_a_backward_pass_leaves_no_gradients_behind(plain):
    loop = """
    first = []
    for xb, yb in loader:
        first.append(model.fc.weight.grad is None)
        loss = loss_fn(model.fc(xb), yb)
        loss.backward()
        fits(xb)
        opt.step()
        opt.zero_grad()
    """
    plain.apply(diagnosed(plain, DATA, "loader = DataLoader(data, batch_size=64)", MODEL, loop))
    assert plain.value("first") == [True] * 8


def test_a_batch_of_one_gets_no_smaller_batch(plain):
    found = diagnosed(plain, DATA, "loader = DataLoader(data, batch_size=1)", MODEL, "LIMIT[0] = 0", LOOP)
    assert not found.fixes and "already 1" in found.text and "Halve" not in found.text


TRAINER = """
from transformers import Trainer, TrainingArguments
class Scored(Net):
    def forward(self, x, labels):
        LIMIT[0] = 16 if trainer.state.global_step >= AFTER else 64
        return {"loss": loss_fn(super().forward(x), labels)}
model = Scored()
rows = [{"x": row, "labels": label} for row, label in zip(X, y)]
args = TrainingArguments("out", per_device_train_batch_size=64, num_train_epochs=2, save_strategy="no", report_to=[])
trainer = Trainer(model=model, args=args, train_dataset=rows)
"""


@pytest.mark.parametrize("steps_before", [0, 2])
def test_a_trainer_keeps_its_effective_batch_and_does_not_train_twice(plain, tmp_path, steps_before):
    pytest.importorskip("accelerate", reason="needs transformers and accelerate")
    setup = f"import os; os.chdir({str(tmp_path)!r}); AFTER = {steps_before}"
    found = diagnosed(plain, setup, DATA, MODEL, TRAINER, "before = model", "trainer.train()")
    (line,) = edited(found.fixes[0])
    assert "per_device_train_batch_size=16" in line and "gradient_accumulation_steps=4" in line
    if steps_before:
        assert not found.fixes[0].code, found.text
        return
    plain.apply(found)
    assert plain.value("[trainer.state.global_step, before is model]") == [4, True]


JAX = """
import jax, jax.numpy as jnp
X = jnp.ones((128, 4))
BATCH = 64
LIMIT = [16]
params = {"w": jnp.ones(4), "steps": 0.0}

def loss_of(params, x):
    if len(x) > LIMIT[0]:
        raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory while trying to allocate 912345678 bytes.")
    return (x @ params["w"]).mean()

def step(params, x):
    grads = jax.grad(loss_of)(params, x)
    return {"w": params["w"] - 0.1 * grads["w"], "steps": params["steps"] + 1}
"""
JAX_LOOP = """
for epoch in range(3):
    for start in range(0, len(X), BATCH):
        params = step(params, X[start : start + BATCH])
"""


@pytest.mark.parametrize(
    ("cells", "steps"),
    [
        ([JAX_LOOP], 24),
        (["LIMIT[0] = 64", JAX_LOOP + "    LIMIT[0] = 16"], 2 + 16),
        (["LIMIT[0] = 64", JAX_LOOP, "LIMIT[0] = 16", "# more\n" + JAX_LOOP], 6 + 24),
    ],
    ids=["at once", "in the second epoch", "after an earlier cell has trained"],
)
def test_jax_keeps_its_finished_epochs(plain, cells, steps):
    found = diagnosed(plain, JAX, *cells)
    assert found.framework == "JAX" and edited(found.fixes[0]) == ["BATCH = 16"], found.text
    plain.apply(found)
    assert plain.value("float(params['steps'])") == steps
