import pytest

pytestmark = pytest.mark.backend

MODEL = """
keras.utils.set_random_seed(1)
model = keras.Sequential([keras.Input((4,)), layers.Dropout(0.3), layers.Dense(3, "softmax")])
model.compile(keras.optimizers.SGD(0.1, momentum=0.5), "sparse_categorical_crossentropy")
model.fit(x, y, verbose=0)
"""
STATE = "[np.array(each).tobytes().hex() for each in [*model.variables, *model.optimizer.variables]]"


def test_training_after_a_trial_is_bit_for_bit_that_without_one(either_kernel):
    fit = "history = model.fit(x, y, epochs=2, verbose=0)"
    either_kernel.run(MODEL, fit)
    expected = either_kernel.value(STATE)
    either_kernel.run(MODEL, "held = model.weights[0].value", "%%gpudoctor trial\n" + fit)
    assert either_kernel.last().cause == "trial.passed"
    assert either_kernel.value("np.array_equal(ops.convert_to_numpy(held), model.get_weights()[0])")
    either_kernel.run(fit)
    assert either_kernel.value(STATE) == expected


def test_a_trial_puts_back_pytorchs_tensors_generators_and_files(on_torch):
    setup = """
        import torch
        from torch.utils.data import DataLoader, TensorDataset
        rows, own = torch.from_numpy(x.copy()), torch.Generator().manual_seed(3)
        train = DataLoader(TensorDataset(rows, torch.tensor(y)), 4, shuffle=True, generator=own, num_workers=2)
        optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)
    """
    tried = """%%gpudoctor trial
rows.mul_(2)
torch.rand(3)
for epoch in range(10**9):
    for inputs, labels in train:
        model(inputs).log().mean().backward()
        optimizer.step()
torch.save(rows, "rows.pt")
assert torch.load("rows.pt").equal(rows)
"""
    seen = f"[{STATE}, rows.tolist(), own.get_state(), torch.get_rng_state(), len(optimizer.state), train.num_workers]"
    on_torch.run(MODEL, setup)
    before = on_torch.value(seen), on_torch.value("model.weights[0].value.grad")
    on_torch.run(tried)
    assert on_torch.last().cause == "trial.passed", on_torch.last().text
    assert (on_torch.value(seen), on_torch.value("model.weights[0].value.grad")) == before
    assert not list(on_torch.folder.iterdir())


def test_undo_takes_back_the_training_of_a_fix(either_kernel):
    either_kernel.run(MODEL, "hot = keras.utils.to_categorical(y)")
    before = either_kernel.value(STATE)
    either_kernel.apply(either_kernel.diagnose("model.fit(x, hot, verbose=0)"))
    assert either_kernel.value(STATE) != before
    either_kernel.run("%gpudoctor undo")
    assert either_kernel.value(STATE) == before


@pytest.mark.parametrize("call", ["predict(wide)", "evaluate(wide, y)", "fit(wide, y)"])
def test_the_weights_that_a_failed_call_leaves_behind_on_jax_come_back(on_jax, call):
    on_jax.run(MODEL, "wide = np.hstack([x, x])")
    before = on_jax.value(STATE)
    assert "gpudoctor.restore_weights()" in on_jax.diagnose(f"model.{call}").text
    assert on_jax.value("model.weights[0]._value is None")  # nothing is changed unasked
    on_jax.run("import gpudoctor; gpudoctor.restore_weights()")
    assert on_jax.value(STATE) == before


@pytest.mark.parametrize("first", ["pass", "%gpudoctor trial"])
def test_a_fix_predicts_with_the_trained_weights(on_jax, first):
    on_jax.run(MODEL, "expected = model.predict(x, verbose=0)\ndeep = x[:, None]")
    on_jax.diagnose("scores = model.predict(deep)")
    on_jax.run(first)
    on_jax.apply(on_jax.last())
    assert on_jax.value("np.array_equal(scores, expected)")


def test_weights_that_cannot_be_had_again_are_called_lost(on_jax):
    # A step that fails on the device, as for want of memory, has used up the arrays that it was given.
    failing = """
        def used_up(state, batches):
            for array in state[0]:
                array.delete()
            raise ValueError("the step failed")
        model.predict_function = used_up
    """
    card = on_jax.diagnose(MODEL, failing, "deep = x[:, None]", "scores = model.predict(deep)")
    assert "they are lost" in card.text and card.fixes and not any(fix.code for fix in card.fixes)
