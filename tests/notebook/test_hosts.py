from types import SimpleNamespace

import pytest

from gpudoctor.notebook.hosts import detect_host

ColabShell = type("Shell", (SimpleNamespace,), {"__module__": "google.colab._shell"})
FROM_VSCODE = {"metadata": {"cellId": "vscode-notebook-cell:/a.ipynb#W0"}}


@pytest.mark.parametrize(
    ("shell", "kaggle", "name", "inserts_cells"),
    [
        (SimpleNamespace(), "Interactive", "terminal", False),
        (SimpleNamespace(kernel=1, parent_header={"metadata": {"cellId": "3f2a"}}), "", "jupyter", True),
        (SimpleNamespace(kernel=1, parent_header={}), "", "jupyter", True),
        (ColabShell(kernel=1), "", "colab", False),
        (ColabShell(kernel=1), "Interactive", "kaggle", True),
        (ColabShell(kernel=1, parent_header=FROM_VSCODE), "Interactive", "vscode", False),
    ],
)
def test_hosts(shell, kaggle, name, inserts_cells, monkeypatch):
    monkeypatch.setenv("KAGGLE_KERNEL_RUN_TYPE", kaggle)
    host = detect_host(shell)
    assert (host.name, host.inserts_cells) == (name, inserts_cells)


def test_a_real_kernel_follows_each_request(start_kernel):
    kernel = start_kernel()
    code = "from gpudoctor.notebook.hosts import detect_host; hosts.append(detect_host(get_ipython()).name)"
    kernel.run("hosts = []")
    request = kernel.client.session.msg("execute_request", {"code": code, "silent": False}, **FROM_VSCODE)
    kernel.client.shell_channel.send(request)
    kernel.run(code)
    assert kernel.value("hosts") == ["vscode", "jupyter"]


def test_vscodes_requests_get_a_fix_that_needs_no_access_to_the_page(notebook):
    """VS Code cannot run here. These are its requests, whose cell ids are addresses."""
    cells = [
        "X, y = rng.random((8, 4)), np.arange(8) % 4",
        "model = keras.Sequential([layers.Dense(3, activation='softmax')])\n"
        "model.compile('sgd', 'sparse_categorical_crossentropy')",
        "history = model.fit(X, y, verbose=0)",
    ]
    ids = [f"vscode-notebook-cell:/a%20b.ipynb#W{number}sZmlsZQ%3D%3D" for number in range(5)]
    *_, failed = [notebook.execute(cell, cell_id) for cell, cell_id in zip(cells, ids, strict=False)]
    page = "".join(failed.shown("text/html"))
    assert "Copy the corrected cell" in page and "Apply and run" not in page and "gpudoctorReveal" not in page
    assert "Run fix 1" in [widget["data"]["state"].get("description") for widget in failed.outputs("comm_open")]
    fix = notebook.last().fixes[0]
    assert [edit.cell_id for edit in fix.edits] == [ids[1]]

    (inserted,) = notebook.execute("%gpudoctor fix", ids[3]).reply["payload"]
    assert (inserted["source"], inserted["text"]) == ("set_next_input", fix.code)
    applied = notebook.execute(inserted["text"], ids[4])
    assert applied.ok and "paste each corrected cell" in "".join(applied.shown("text/html"))
    assert notebook.value("[model.output_shape[1], len(history.epoch)]") == [4, 1]
