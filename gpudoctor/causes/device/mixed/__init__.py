"""Tensors on different devices meet, or one on a GPU is read as NumPy."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpudoctor.causes.cause import PROOF, STRONG, Cause, Finding, Match, Sign, advising

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_MOVE = (
    "Move the model and every tensor that it meets to one device: `model.to(device)`, and `x = x.to(device)`, which "
    "returns a copy."
)
_INSIDE = (
    "Inside a module, make new tensors with `device=x.device`, keep fixed ones with `register_buffer`, and keep layers "
    "in an `nn.ModuleList`."
)
_TO_THE_HOST = "Call `.detach().cpu()` on the tensor before NumPy, pandas, scikit-learn or Matplotlib gets it."
_NO_DATA = (
    "A tensor on `meta` has a shape and no values. Load real weights, with `load_state_dict(…, assign=True)` or a "
    "`device_map`, or call `to_empty(device=…)` and initialise them."
)
_TWO_DEVICES = "A tensor on `{one}` meets one on `{other}`"


def _advises(match: Match) -> list[str]:
    if "meta" in match.fields.values():
        return [_NO_DATA]
    if match.report.through_keras:
        return ["Make tensors with `keras.ops`, or pass them through `keras.ops.convert_to_tensor`, which moves them."]
    return [_MOVE, _INSIDE]


def _advises_the_host(match: Match) -> str:
    if "meta" in match.fields.values():
        return _NO_DATA
    if match.report.through_keras:
        return (
            "Convert with `keras.ops.convert_to_numpy(x)`. Inside a layer, loss or metric, use `keras.ops`, not NumPy."
        )
    return _TO_THE_HOST


def _is_on_gpu(kind: str) -> bool:
    return "cuda" in kind.lower() or "mps" in kind.lower()


def _differ_in_device(match: Match) -> bool:
    """The same words report two dtypes on one device."""
    return _is_on_gpu(match["data"]) != _is_on_gpu(match["weights"])


def _says_types(match: Match) -> str:
    if _is_on_gpu(match["data"]):
        return "The input is on the GPU, but the layer's weights are on the CPU"
    return "The layer's weights are on the GPU, but its input is on the CPU"


def _examine(scene: Scene, match: Match) -> Finding | None:
    from gpudoctor.causes.device.mixed.examine import examine_meeting, examine_reading

    if scene.report.framework != "PyTorch":
        return None
    if match.report.has("generator but found", "lengths argument", "can be pinned", "copy out of meta"):
        return None  # these want the CPU, or real weights
    return examine_reading(scene) if "numpy" in match.text.lower() else examine_meeting(scene)


CAUSE = Cause(
    id="device.mixed",
    summary="Tensors that are on different devices meet in one op",
    explanation=(
        "PyTorch copies nothing between the CPU and a GPU by itself, and NumPy reads only the CPU's memory. JAX does "
        "not move an array that was placed with `device_put`."
    ),
    check="Print `.device` of each operand, and `next(model.parameters()).device`.",
    remedies=[_MOVE, _INSIDE, _TO_THE_HOST],
    signs=advising(
        _advises,
        [
            Sign("found at least two devices, {one} and {other}!", PROOF, _TWO_DEVICES),
            Sign("is on {one}, different from other tensors on {other}", PROOF, _TWO_DEVICES),
            Sign("Expected all tensors to be on the same device", PROOF, gives_way=True),
            Sign(
                "{be on the|be on|have the} same device", STRONG, when=lambda match: match.report.framework == "PyTorch"
            ),
            Sign("Tensor on device {one} is not on the expected device {other}!", PROOF, _TWO_DEVICES),
            Sign(
                "convert {one} device type tensor to numpy",
                PROOF,
                "NumPy is given a tensor that is on `{one}`",
                advice=_advises_the_host,
            ),
            Sign("convert CUDA tensor to numpy", PROOF, "NumPy is given a GPU tensor", advice=_advises_the_host),
            Sign(
                "Input type ({data}) and {weight|bias} type ({weights}) should be",
                PROOF,
                _says_types,
                _differ_in_device,
            ),
            Sign(
                "indices should be either on cpu or on the same device as the indexed tensor",
                PROOF,
                "A tensor is indexed with one that is on another device",
                advice="Move the indices to the tensor's device: `x[indices.to(x.device)]`.",
            ),
            Sign(
                "Input and {hidden|parameter} tensors are not at the same device",
                PROOF,
                "A recurrent layer's input is not on the device of its state or its weights",
            ),
            Sign(
                "Expected object of {backend|device type} {one} but got {backend|device type} {other}",
                PROOF,
                _TWO_DEVICES,
            ),
            Sign("is on CPU, but expected {it|them} to be on GPU", PROOF),
            Sign("Input, output and indices must be on the current device", PROOF),
            Sign("Placeholder storage has not been allocated on MPS device", PROOF, "A CPU tensor meets one on `mps`"),
            Sign(
                "{input|weight}(device={one}) and {weight|bias}(device={other}) must be on the same",
                PROOF,
                _TWO_DEVICES,
            ),
            Sign(
                "module must have its parameters and buffers on device {one} (device_ids[0])",
                PROOF,
                "`DataParallel` needs the whole model on `{one}`",
                advice='Call `model.to("{one}")` before wrapping it.',
            ),
            Sign(
                "Expected a {one} device type for generator but found {other}",
                PROOF,
                "A random generator on `{other}` is asked for numbers on `{one}`",
                advice='Pass `generator=torch.Generator(device="{one}")`, or leave the default device at the CPU.',
            ),
            Sign(
                "lengths argument should be a 1D CPU int64 tensor, but got 1D {cuda|mps}",
                PROOF,
                "`pack_padded_sequence` needs its lengths on the CPU",
                advice="Pass `lengths.cpu()`.",
            ),
            Sign(
                "only dense CPU tensors can be pinned",
                STRONG,
                "`pin_memory` is given tensors that are on the GPU already",
                advice="Pass `pin_memory=False` to the `DataLoader`, or keep its data set on the CPU.",
            ),
            Sign(
                "Cannot copy out of meta tensor",
                STRONG,
                "A tensor on `meta`, which has no values, is to be moved to a real device",
                advice=_NO_DATA,
            ),
            Sign(
                "Received incompatible devices for",
                PROOF,
                "Arrays that were placed on different devices meet in one computation",
                advice="Put them on one device, or give them one sharding, with `jax.device_put`.",
            ),
        ],
    ),
    examine=_examine,
)
