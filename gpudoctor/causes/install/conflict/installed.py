"""What is really installed, when an import fails."""

from __future__ import annotations

import os
import re
from pathlib import PurePath
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding, Match
from gpudoctor.causes.shared.cuda import finding_of, stack_of
from gpudoctor.system.cuda_releases import dotted, version
from gpudoctor.system.stack import remedies
from gpudoctor.system.stack.build import Build
from gpudoctor.system.stack.facts import Stack
from gpudoctor.system.stack.other_links import metal_link
from gpudoctor.system.stack.package_links import build_link, package_link
from gpudoctor.system.stack.packages import installed_version

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

# The words in an error that point to each package.
_CLUES = {
    "NumPy": r"numpy|_array_api|-> handle|_tf_api_names",
    "protobuf": r"proto|descriptor",
    "ml-dtypes": r"ml_dtypes",
    "Keras": r"keras|dtensor",
}
_IN_STEP = ("tensorflow_text", "tf_keras")  # add-ons whose version number is that of their TensorFlow


def what_is_installed(scene: Scene, match: Match) -> Finding | None:
    stack = stack_of(scene)
    build = stack.build
    if build is None:
        return finding_of(build_link(stack))
    message = " ".join(error.text for error in scene.report.errors) or match.passage.text
    suspects = [title for title, clue in _CLUES.items() if re.search(clue, message, re.I)]
    if "libmetal_plugin" in message and (metal := metal_link(stack)).cause == "install.conflict":
        return finding_of(metal)
    return (
        _stale_generated_code(scene, match)
        or _hidden_by_own_file(scene)
        or _no_legacy_keras(message, build)
        or _unsuitable_package(stack, suspects)
        or _addon_out_of_step(scene, build)
        or _newer_numpy(match, build)
        or _versions(build, suspects)
    )


def _unsuitable_package(stack: Stack, suspects: list[str]) -> Finding | None:
    links = (package_link(stack, title) for title in suspects)
    return next((finding_of(link) for link in links if link.cause), None)


def _stale_generated_code(scene: Scene, match: Match) -> Finding | None:
    generated = [frame.file for frame in scene.report.frames if frame.file.endswith("_pb2.py")]
    if not (generated and "created directly" in match.text) or re.search(r"-packages[/\\]tensor", generated[-1]):
        return None
    file = PurePath(generated[-1])
    title, variable = "Use protobuf's slower Python implementation", "PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION"
    return Finding(
        f"`{file.name}` comes from a `protoc` before 3.19, which protobuf {installed_version('protobuf')} refuses",
        [f"It is `{file}`. TensorFlow's own files are not at fault, so do not downgrade protobuf."],
        [remedies.set_before_tensorflow(title, variable, "python")],
        remedies=[f"Generate it again from `{file.name.removesuffix('_pb2.py')}.proto` with a current `protoc`."],
    )


def _hidden_by_own_file(scene: Scene) -> Finding | None:
    files = (frame.file for frame in scene.report.user_frames)
    own = next((file for file in files if PurePath(file).name in ("tensorflow.py", "keras.py")), None)
    if own is None:
        return None
    return Finding(
        f"Your file `{own}` is imported in place of the package", remedies=["Rename it, and restart the kernel."]
    )


def _no_legacy_keras(message: str, build: Build) -> Finding | None:
    wanted = os.environ.get("TF_USE_LEGACY_KERAS") in ("1", "true", "True")
    if not wanted or "keras" not in message.lower() or installed_version("tf_keras"):
        return None
    fix = remedies.install("Install Keras 2", f"tf_keras=={dotted(version(build.version)[:2])}.*")
    return Finding(
        "`TF_USE_LEGACY_KERAS` asks for Keras 2, but its package `tf_keras` is not installed", fixes=[fix], probed=True
    )


def _addon_out_of_step(scene: Scene, build: Build) -> Finding | None:
    release = version(build.version)[:2]
    for addon in _IN_STEP:
        installed = installed_version(addon)
        if release and installed and version(installed)[:2] != release and scene.report.ran_through(f"/{addon}/"):
            fix = remedies.install(f"Install the `{addon}` of {build.name}", f"{addon}=={dotted(release)}.*")
            return Finding(
                f"`{addon}` {installed} is installed, but {build.name} needs {dotted(release)}",
                fixes=[fix],
                probed=True,
            )
    return None


def _newer_numpy(match: Match, build: Build) -> Finding | None:
    """A NumPy that came out after TensorFlow can break it, though it lies in the stated range."""
    installed = installed_version("numpy")
    if not (installed and "_tf_api_names" in match.text):
        return None
    fix = remedies.install("Go back to the NumPy before this one", f"numpy<{dotted(version(installed)[:2])}")
    return Finding(
        f"NumPy {installed} is too new for {build.name}, which fails as it is imported", fixes=[fix], settles=False
    )


def _versions(build: Build, suspects: list[str]) -> Finding:
    versions = [build.name, *(f"{title} {installed_version(title) or 'none'}" for title in suspects)]
    return Finding(evidence=[f"Installed: {', '.join(versions)}."], settles=False)
