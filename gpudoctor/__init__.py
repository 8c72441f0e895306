"""When TensorFlow fails in a notebook cell: the real cause, and a fix that repairs the notebook."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpudoctor.core.diagnosis import Diagnosis

__version__ = "0.3.0"
__all__ = ["Diagnosis", "explain", "last", "restore_weights"]


def explain(error: str | BaseException) -> Diagnosis | None:
    """Diagnose an error from its text alone. None if it is not about TensorFlow, Keras or the GPU."""
    from gpudoctor.parse.exception import exception_text
    from gpudoctor.saved.job import explain_log
    from gpudoctor.saved.log import Log

    if not isinstance(error, str | BaseException):
        raise TypeError(f"explain() takes error text or an exception, not {type(error).__name__}")
    return explain_log(Log.of_text(error if isinstance(error, str) else exception_text(error)))


def last() -> Diagnosis | None:
    """The diagnosis on the latest card in this kernel, with what the probes found. None before the first."""
    from gpudoctor.notebook.doctor import GPUDoctor

    return GPUDoctor.active.last if GPUDoctor.active else None


def restore_weights() -> None:
    """Put back the weights that a failed `fit`, `evaluate` or `predict` on JAX has taken out of its model."""
    from gpudoctor.probes import backends

    restored = backends.active().restore_weights()
    print(f"Put back the values of {restored} variables." if restored else "No weights are waiting to be put back.")


def _click(action: str, fix_id: str) -> Any:
    """What a card's buttons send. Unlike the magic, it can say why it does nothing when not loaded."""
    from gpudoctor.notebook.doctor import GPUDoctor
    from gpudoctor.notebook.magics import NOT_THIS_KERNEL

    __tracebackhide__ = True
    if GPUDoctor.active is None:
        return print(NOT_THIS_KERNEL)
    if action == "try":
        from gpudoctor.notebook.trials import try_failed_cell

        return try_failed_cell(GPUDoctor.active, is_a_click=True)
    fixes = GPUDoctor.active.fixes
    return fixes.apply(fix_id) if action == "apply" else fixes.undo(fix_id)


def load_ipython_extension(shell: Any) -> None:
    from gpudoctor.notebook.doctor import GPUDoctor

    unload_ipython_extension(shell)
    GPUDoctor(shell).install()


def unload_ipython_extension(shell: Any) -> None:
    from gpudoctor.notebook.doctor import GPUDoctor

    if GPUDoctor.active:
        GPUDoctor.active.uninstall()


def __getattr__(name: str) -> Any:
    if name != "Diagnosis":
        raise AttributeError(f"module 'gpudoctor' has no attribute {name!r}")
    from gpudoctor.core.diagnosis import Diagnosis  # on demand, so that loading the extension stays quick

    return Diagnosis
