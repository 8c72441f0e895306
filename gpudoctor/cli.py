"""The `gpudoctor` command."""

from __future__ import annotations

import argparse
import io
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from gpudoctor import __version__

_CHECKUP_SECONDS = 60


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a Windows console may lack the card's marks
    try:
        return int(options.run(options))
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="gpudoctor", description="Find the real cause of a TensorFlow failure.")
    parser.add_argument("--version", action="version", version=f"gpudoctor {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    as_json = argparse.ArgumentParser(add_help=False)
    as_json.add_argument("--json", action="store_true", help="print JSON")

    explain = commands.add_parser(
        "explain",
        parents=[as_json],
        help="explain saved errors, logs and notebooks",
        epilog="Exit status: 0 a cause was named, 1 no failure found, 2 bad input, 3 a failure of unknown cause.",
    )
    explain.add_argument(
        "files", nargs="*", metavar="FILE", help="a log or .ipynb file, gzipped or not, or - for standard input"
    )
    explain.set_defaults(run=_explain)

    check = commands.add_parser("check", parents=[as_json], help="check the GPU, driver, CUDA, cuDNN and framework")
    check.add_argument(
        "--framework",
        choices=["tensorflow", "jax", "torch"],
        help="the one to check (default: Keras' back end, else the first that is installed)",
    )
    check.set_defaults(run=_check)

    scan = commands.add_parser("scan", parents=[as_json], help="check TFRecord, image and WAV files")
    scan.add_argument("paths", nargs="+", metavar="PATH", help="a file, folder or pattern")
    scan.set_defaults(run=_scan)

    fix = commands.add_parser(
        "fix",
        parents=[as_json],
        help="RUN a notebook, repair it on the way, and write a corrected copy",
        description="This RUNS the notebook, in its own folder, with all its training, writes and commands. "
        "It applies each exact or likely fix, and writes the corrected cells to a new file.",
        epilog="Exit status: 0 it ran to the end, 1 it got stuck, 2 bad input.",
    )
    fix.add_argument("notebook", type=Path, metavar="IN.ipynb")
    fix.add_argument("--output", type=Path, required=True, metavar="OUT.ipynb", help="a file that does not exist yet")
    fix.set_defaults(run=_fix)

    demo = commands.add_parser("demo", help="open JupyterLab on a copy of the example notebooks")
    demo.add_argument("--folder", help="where to put the copy (default: a new temporary folder)")
    demo.add_argument("jupyter_options", nargs="*", metavar="-- OPTION", help="passed on to JupyterLab")
    demo.set_defaults(run=_demo)
    return parser


def _explain(options: argparse.Namespace) -> int:
    from gpudoctor.saved.files import BAD_INPUT, run_explain

    if not options.files and sys.stdin.isatty():
        print("gpudoctor: name a file, or - to paste an error here", file=sys.stderr)
        return BAD_INPUT
    return run_explain(options.files or ["-"], options.json)


def _check(options: argparse.Namespace) -> int:
    from gpudoctor.core.budget import Budget
    from gpudoctor.core.card_text import checkup_text, terminal_width
    from gpudoctor.system.frameworks import framework_in_use
    from gpudoctor.system.machine import read_machine
    from gpudoctor.system.stack import check_up

    checkup = check_up(read_machine(), Budget(_CHECKUP_SECONDS), options.framework or framework_in_use({}))
    print(json.dumps(checkup.to_dict(), indent=2) if options.json else checkup_text(checkup, terminal_width()))
    return 1 if checkup.first_broken else 0


def _scan(options: argparse.Namespace) -> int:
    from gpudoctor.scan_command import run_scan

    return run_scan(options.paths, as_json=options.json)


def _fix(options: argparse.Namespace) -> int:
    from gpudoctor.fix_command import run_fix

    return run_fix(options.notebook, options.output, options.json)


def _demo(options: argparse.Namespace) -> int:
    from gpudoctor.demo import run_demo

    return run_demo(options.folder, options.jupyter_options)
