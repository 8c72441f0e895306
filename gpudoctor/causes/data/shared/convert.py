"""The code that a fix uses to convert files, and to read copies in place of the originals."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from gpudoctor.causes.data.shared.file_fixes import path_arguments
from gpudoctor.causes.data.shared.wrapping import wrap_each
from gpudoctor.scene.media_files import MIRROR_PREFIX
from gpudoctor.scene.python_reads import python_reads

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.changes import Change

IMAGE = """\
import PIL.Image

def {convert}(source, target):
    with PIL.Image.open(source) as image:
        (image if image.mode in ("L", "I;16") else image.convert("RGB")).save(target, "{format}")
    return target"""

WAV = '''\
def {convert}(source, target):
    """Write a WAV file again with 16-bit samples, the only kind that TensorFlow decodes."""
    data = pathlib.Path(source).read_bytes()
    header, start = data.index(b"fmt ") + 8, data.index(b"data") + 8
    encoding, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", data, header)
    samples = data[start : start + struct.unpack_from("<I", data, start - 4)[0]]
    if encoding == 3 or (encoding == 0xFFFE and data[header + 24] == 3):
        audio = {np}.frombuffer(samples, f"<f{{bits // 8}}")
    elif bits == 8:
        audio = {np}.frombuffer(samples, "uint8") / 128 - 1
    else:  # keep the two highest bytes of each sample
        audio = {np}.frombuffer(samples, "uint8").reshape(-1, bits // 8)[:, -2:].copy().view("<i2") / 32768
    {tf}.io.write_file(target, {tf}.audio.encode_wav(audio.reshape(-1, channels).astype("float32"), rate))
    return target'''

COPIES = """\
import tempfile

{folder} = tempfile.mkdtemp(prefix="converted-")
{copies} = {{path: {convert}(path, f"{{{folder}}}/{{number}}.{extension}") for number, path in enumerate({wanted})}}"""

_SWAP = '''\
{table} = {tf}.lookup.StaticHashTable(
    {tf}.lookup.KeyValueTensorInitializer(list({copies}), list({copies}.values()), {tf}.string, {tf}.string), ""
)

def {helper}(path):
    """The file that {copies} gives in place of this one, if any."""
    other = {table}[{tf}.convert_to_tensor(path)]
    return {tf}.where(other == "", path, other)'''

_MIRROR = '''\
import tempfile

def {helper}(directory):
    """A temporary folder with the same classes and files, all readable. The original stays as it is."""
{sets}
    def add(source, target):
{body}
    return shutil.copytree(directory, tempfile.mkdtemp(prefix="{prefix}"), copy_function=add, dirs_exist_ok=True)'''


def read_instead(scene: Scene, copies: str) -> tuple[str, list[Change]]:
    """Definitions and changes that swap a path for its entry in the dict `copies` just where the file is read.

    Everything else still sees the original path, so labels and ids that come from it stay right.
    """
    code = scene.code
    paths = path_arguments(code.calls("read_file"))
    if not paths:
        return "", _swap_in_python(scene, copies)
    helper, table = code.new_name("readable"), code.new_name(f"{copies.lower()}_table")
    preamble = _SWAP.format(copies=copies, table=table, helper=helper, tf=code.spell("tensorflow"))
    return preamble, wrap_each(paths, f"{helper}(", ")")


def _swap_in_python(scene: Scene, copies: str) -> list[Change]:
    code = scene.code
    calls = code.calls("open", "GFile", "load_img", "imread")
    reading = [call for call in calls if "w" not in str(code.value(call.argument("mode", 1)))]
    known = [read.path for read in python_reads(scene) if read.files]
    paths = [path for path in path_arguments(reading) if path.name or path in known]
    return [path.replace(f"{copies}.get(str({path.text}), {path.text})") for path in paths]


def mirror(helper: str, convert: str, to_convert: str, unreadable: str) -> str:
    """A function that mirrors a folder of classes. Either list's name may be empty."""
    link = "shutil.copy(source, target)" if os.name == "nt" else "os.symlink(os.path.abspath(source), target)"
    # By real paths, as a later fix may mirror this mirror.
    lists = {"to_convert": to_convert, "unreadable": unreadable}
    sets = "".join(f"    {local} = set(map(os.path.realpath, {name}))\n" for local, name in lists.items() if name)
    lines = ["if os.path.realpath(source) in to_convert:", f"    {convert}(source, target)"] if to_convert else []
    keyword = "elif" if to_convert else "if"
    otherwise = f"{keyword} os.path.realpath(source) not in unreadable:" if unreadable else "else:"
    body = "\n".join(f"        {line}" for line in [*lines, otherwise, f"    {link}"])
    return _MIRROR.format(helper=helper, sets=sets, body=body, prefix=MIRROR_PREFIX)
