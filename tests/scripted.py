"""Cells run in this process, for tests of the repair engine that need no kernel."""

import linecache
import textwrap
import traceback
import uuid

from IPython.core.inputtransformer2 import TransformerManager

from gpudoctor.parse.frames import Frame
from gpudoctor.repair.code import Code
from gpudoctor.repair.run import Runner
from gpudoctor.repair.validity import plan_now
from gpudoctor.source.cell import Cell
from gpudoctor.source.history import History

transform = TransformerManager().transform_cell


class Shell:
    def __init__(self):
        self.commands = []

    def system(self, command):
        self.commands.append(command)

    def getoutput(self, command):
        return [command]

    def run_line_magic(self, name, line):
        self.commands.append(f"%{name}")


class Script:
    def __init__(self, *cells, **namespace):
        self.shell = Shell()
        self.namespace = {"__name__": "__main__", "get_ipython": lambda: self.shell, **namespace}
        self.cells, self.frames, self.error = [], [], None
        for cell in cells:
            self.run(cell)

    def run(self, source, cell_id=None):
        source = textwrap.dedent(source).strip("\n")
        python = transform(source)
        file = f"<ipython-input-{len(self.cells) + 1}-{uuid.uuid4().hex[:8]}>"
        linecache.cache[file] = (len(python), None, python.splitlines(keepends=True), file)
        failed_line = None
        try:
            exec(compile(python, file, "exec"), self.namespace)
        except Exception as error:
            self.error = error
            stack = traceback.extract_tb(error.__traceback__)[1:]
            self.frames = [Frame(it.filename, it.lineno, it.name) for it in stack]
            failed_line = stack[0].lineno
        self.cells.append(Cell(len(self.cells) + 1, source, python, failed_line, id=cell_id))
        return failed_line is None

    def apply(self, fix):
        """Run a fix as the kernel does, and take its edits into the history."""
        self.runner = Runner(plan_now(fix, History(self.cells), self.namespace), self.namespace, transform)
        self._before, self.cells = self.cells, self.runner.cells_afterwards()
        self.runner.run()

    def undo(self):
        self.runner.transaction.close(self.runner.transaction.rebound())
        self.runner.transaction.roll_back()
        self.cells = self._before

    @property
    def history(self):
        return History(self.cells)

    @property
    def code(self):
        history = History(self.cells)
        return Code(history, self.namespace, history.places_of(self.frames), error=self.error)

    def set(self, callee, value):
        """The fix that gives the first argument of the last call to `callee` this value."""
        code = self.code
        return code.fix("title", code.origin(code.calls(callee)[-1].argument("n", 0)).replace(value))


def statements(fix):
    """Its code without the header and the comments that gpudoctor adds."""
    return "\n".join(line for line in fix.code.split("\n")[1:] if line and not line.startswith(("# cell", "# gpu")))
