/* Read, change and run the cells of the notebook that a card stands in. Sent as one line: use block comments and semicolons.
   Each front end gives the same few things: all the cells, the card's own, a way to run that, and a way to insert one. */

async function until(test) {
  for (let tries = 0; tries < 500; tries++) {
    if (test()) return true;
    await new Promise((done) => setTimeout(done, 20));
  }
  return false;
}

function classicNotebook(inside) {
  const notebook = Jupyter.notebook;
  const own = notebook.get_cells().find((cell) => cell.element[0].contains(inside));
  const wrap = (cell) => ({
    number: cell.input_prompt_number,
    read: () => cell.get_text(),
    write: (text) => cell.set_text(text),
    show: () => cell.focus_cell(),
  });
  return {
    cells: () => notebook.get_cells().filter((cell) => cell.cell_type === 'code').map(wrap),
    own: () => wrap(own),
    runOwn: async () => { own.execute(); return true; },
    insert: async (code, run) => {
      const index = notebook.find_cell_index(own);
      const cell = notebook.insert_cell_below('code', index);
      cell.set_text(code);
      notebook.select(index + 1);
      cell.focus_cell();
      if (run) cell.execute();
      return true;
    },
  };
}

/* JupyterLab 4 draws only the cells near the window. But each editor is bound to its text in the notebook's shared
   document, and through that every cell can be read and changed, with no scrolling and no focus. */
function sharedText(node) {
  const content = node.querySelector('.jp-InputArea .cm-content');
  const view = content?.cmTile?.root?.view ?? content?.cmView?.rootView?.view ?? content?.cmView?.view;
  const bindings = (view?.plugins ?? []).map((plugin) => plugin.value);
  return bindings.map((binding) => binding?._ytext ?? binding?.conf?.ytext).find((text) => text?.doc);
}

function labNotebook(inside) {
  const own = inside.closest('.jp-Cell');
  const page = own.closest('.jp-Notebook');
  const shared = sharedText(own);
  /* The command linker acts on a click on an element with these attributes, in an output that JupyterLab trusts. */
  const inTurn = (names, text) => {
    const link = (inside.isConnected ? inside : page).appendChild(document.createElement('span'));
    link.dataset.commandlinkerCommand = 'apputils:run-all-enabled';
    link.dataset.commandlinkerArgs = JSON.stringify({ commands: names.map((name) => 'notebook:' + name), args: { text } });
    link.click();
    link.remove();
  };
  /* The commands act on the active cell, and a notebook activates the cell that takes the focus. */
  const activate = () => {
    inside.querySelector('button').focus({ preventScroll: true });
    inside.dispatchEvent(new FocusEvent('focusin', { bubbles: true }));
    return until(() => own.matches('.jp-mod-active'));
  };
  const ofModel = (cell) => ({
    id: cell.get('id'),
    number: cell.get('execution_count'),
    read: () => cell.get('source').toString(),
    write: (text) => shared.doc.transact(() => {
      cell.get('source').delete(0, cell.get('source').length);
      cell.get('source').insert(0, text);
    }),
    show: async () => {
      const all = shared.doc.getArray('cells').toArray();
      const distance = all.indexOf(cell) - all.indexOf(shared.parent);
      if (!distance) own.scrollIntoView();
      else if (await activate()) inTurn(Array(Math.abs(distance)).fill(distance < 0 ? 'move-cursor-up' : 'move-cursor-down'));
    },
  });
  const ofNode = (node) => {
    const editor = node.querySelector('.CodeMirror').CodeMirror;
    return {
      number: Number(node.querySelector('.jp-InputPrompt').textContent.replace(/\D/g, '')),
      read: () => editor.getValue(),
      write: (text) => editor.replaceRange(text, { line: 0, ch: 0 }, { line: editor.lineCount(), ch: 0 }),
      show: () => node.scrollIntoView({ block: 'center' }),
    };
  };
  return {
    cells: () => shared
      ? shared.doc.getArray('cells').toArray().filter((cell) => cell.get('cell_type') === 'code').map(ofModel)
      : [...page.querySelectorAll('.jp-CodeCell')].filter((node) => node.querySelector('.CodeMirror')).map(ofNode),
    own: () => shared ? ofModel(shared.parent) : ofNode(own),
    runOwn: async () => {
      if (!await activate()) return false;
      inTurn(['run-cell']);
      /* The text has been sent once the outputs are cleared. */
      return until(() => !own.contains(inside));
    },
    insert: async (code, run) => {
      if (!await activate()) return false;
      const before = new Set(page.querySelectorAll('.jp-Cell'));
      inTurn(['insert-cell-below', 'change-cell-to-code']);
      /* In one chain with the insertion, the text would be lost on 4.2 to 4.4, where the editor is made later. */
      const ready = await until(() => {
        const active = page.querySelector('.jp-CodeCell.jp-mod-active');
        const lines = active && !before.has(active) ? active.querySelectorAll('.cm-line, .CodeMirror-line') : [];
        return lines.length === 1 && (!/[^\s\u200b]/.test(lines[0].textContent) || lines[0].querySelector('.cm-placeholder'));
      });
      if (ready) inTurn(['replace-selection', ...(run ? ['run-cell'] : [])], code);
      return ready;
    },
  };
}

/* Colab's own chart buttons insert a cell in this way. It is not documented, and nothing there can edit or run one. */
function colabNotebook() {
  const addCell = window.google?.colab?.notebook?.addCell;
  return { insert: async (code) => Boolean(addCell) && (await google.colab.notebook.addCell(code, 'code'), true) };
}

function notebookAround(inside) {
  if (inside.closest('.jp-Cell')) return labNotebook(inside);
  return inside.closest('.notebook_app') ? classicNotebook(inside) : colabNotebook();
}

/* The one cell that an edit is about, if its text is the one given. */
function cellWith(notebook, edit, text) {
  const alike = notebook.cells().filter((cell) => cell.read().trimEnd() === text.trimEnd());
  const hasIds = edit.id && alike.some((cell) => cell.id);
  if (hasIds) return alike.find((cell) => cell.id === edit.id);
  return alike.length === 1 ? alike[0] : alike.find((cell) => cell.number === edit.number);
}

/* Change every cell from one of its texts to the other, or none. The result says what stood in the way, if anything. */
function editCells(notebook, edits, from, to, onlyCheck) {
  const waiting = edits.filter((edit) => cellWith(notebook, edit, edit[from]) || !cellWith(notebook, edit, edit[to]) || onlyCheck);
  const cells = waiting.map((edit) => cellWith(notebook, edit, edit[from]));
  const missing = waiting.find((edit, index) => !cells[index]);
  if (missing) return 'Cell [' + missing.number + '] is no longer what last ran, so no cell was changed.';
  if (!onlyCheck) cells.forEach((cell, index) => cell.write(waiting[index][to].trimEnd() + cell.read().match(/\s*$/)[0]));
  return '';
}
