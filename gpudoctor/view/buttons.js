/* After cells.js, the body of a card's onclick attribute. */
const button = event.target.closest('button[data-action]');
if (!button) return;
const bar = button.parentElement;
const payload = JSON.parse(bar.dataset.payload);
const say = (where, text) => { where.querySelector('[role=status]').textContent = text; };

async function copy() {
  try {
    await navigator.clipboard.writeText(payload.code);
  } catch {
    /* There is no clipboard API over plain http, and an output's frame may not be allowed to use it. */
    const field = bar.appendChild(document.createElement('textarea'));
    field.value = payload.code;
    field.select();
    const copied = document.execCommand('copy');
    field.remove();
    button.focus();
    if (!copied) return 'The browser refused. Select the text to copy it.';
  }
  return 'Copied';
}

async function insert(run) {
  return await notebookAround(bar).insert(payload.code, run) ? 'Inserted below' : 'Could not insert a cell here. Use Copy.';
}

/* The kernel decides whether a fix may run. Its receipt then calls this, which edits the cells to match. Only a fix
   that was clicked in this page is known here, so a receipt in a reopened notebook edits nothing. */
function followReceipts(notebook) {
  const known = (window.gpudoctorFixes ??= new Map());
  known.set(payload.fix, { notebook, isApplied: button.dataset.action === 'undo' });
  window.gpudoctor ??= async (receipt) => {
    const { fix, edits, state } = JSON.parse(receipt.dataset.payload);
    const entry = known.get(fix);
    if (!entry) return;
    await entry.sent;
    const isApplied = state === 'applied';
    const sides = isApplied ? ['old', 'new'] : ['new', 'old'];
    const obstacle = entry.isApplied === isApplied ? '' : editCells(entry.notebook, edits, ...sides);
    if (!obstacle) entry.isApplied = isApplied;
    if (!obstacle) receipt.querySelector('[data-action=edit], [data-action=restore]')?.remove();
    const done = edits.length ? (isApplied ? 'Edited ' : 'Restored ') + edits.map((edit) => 'cell [' + edit.number + ']').join(', ') : '';
    say(receipt, obstacle || done);
  };
  return known.get(payload.fix);
}

/* The card's own cell carries the request for a moment, so its output lands there and no cell is added. */
async function askKernel(action, from, to) {
  const notebook = notebookAround(bar);
  const obstacle = editCells(notebook, payload.edits, from, to, true);
  if (obstacle && (action === 'apply' || editCells(notebook, payload.edits, to, from, true))) return obstacle;
  const own = notebook.own();
  const text = own.read();
  own.write('__import__("gpudoctor")._click("' + action + '", "' + payload.fix + '")');
  const sent = notebook.runOwn().finally(() => own.write(text));
  followReceipts(notebook).sent = sent;
  return await sent ? '' : 'Could not run it here. Use Insert cell.';
}

function edit(from, to) {
  const obstacle = editCells(notebookAround(bar), payload.edits, from, to);
  if (obstacle) return obstacle;
  if (payload.state) button.remove();
  else [button.dataset.action, button.textContent] = to === 'new' ? ['restore', 'Undo'] : ['edit', 'Apply'];
  return to === 'old' ? 'Restored' : payload.state ? 'Edited' : 'Edited. Now use Restart and Run All.';
}

/* A number stands for another cell after a restart, so the cell is found by its text. */
function show() {
  const notebook = notebookAround(bar);
  const [edit] = payload.edits ?? [];
  const hasTheLine = (cell) => cell.read().replace(/^\s*\n/, '').split('\n')[payload.line - 1]?.trim().startsWith(payload.source);
  const cells = edit ? [cellWith(notebook, edit, edit.old) ?? cellWith(notebook, edit, edit.new)] : notebook.cells().filter(hasTheLine);
  const cell = cells.find((each) => each?.number === payload.number) ?? cells[0];
  cell?.show();
  return cell ? '' : 'That cell has been changed since.';
}

const actions = {
  copy,
  show,
  insert: () => insert(false),
  run: () => insert(true),
  apply: () => askKernel('apply', 'old', 'new'),
  try: () => askKernel('try', 'old', 'new'),
  undo: () => askKernel('undo', 'new', 'old'),
  edit: () => edit('old', 'new'),
  restore: () => edit('new', 'old'),
};
/* The second click of a double click must not act twice, nor take the focus from the first. */
if (bar.dataset.busy || event.detail > 1) return;
bar.dataset.busy = 'yes';
say(bar, '');
new Promise((done) => setTimeout(done, event.detail && button.dataset.action !== 'copy' ? 250 : 0))
  .then(actions[button.dataset.action])
  .catch((error) => 'That failed: ' + error)
  .then((text) => {
    delete bar.dataset.busy;
    say(bar, text);
    if (text.length < 20) setTimeout(() => say(bar, ''), 6000);
  });
