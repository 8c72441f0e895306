/* After cells.js, what runs once when a card arrives. It is never saved. card.py sets `cardId`, `cellNumber` and `noticeHtml`.
   If the user is where running the cell left them, scroll to the card. Otherwise show its headline in a corner. */
const HOLD_MILLISECONDS = 1500;
const MOST_STEPS = 400;
const CELLS = '.jp-Cell, #notebook .cell';
const findCard = () => document.getElementById(cardId);
const isDrawn = (node) => Boolean(node?.offsetHeight && node.closest(CELLS)?.offsetHeight);
const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));
const scrollerOf = (page) => page.closest('#site') ?? page.querySelector('.jp-WindowedPanel-outer') ?? page;

const numberOf = (cell) => Number(cell.querySelector('.jp-InputPrompt, .input_prompt')?.textContent.match(/\d+/));
/* JupyterLab's "Show more outputs", which stands for all after a cell's first 50. */
const foldIn = (cell) => cell?.querySelector('.jp-TrimmedOutputs');

function sharedCells(page) {
  const shared = [...page.querySelectorAll('.jp-Cell')].map(sharedText).find(Boolean);
  return shared?.doc.getArray('cells').toArray() ?? [];
}

/* The card's place among the cells, or -1. JupyterLab 4 may not have drawn its cell, but the document has it. */
function indexIn(page) {
  const holdsCard = (output) => (output.get?.('data') ?? output.data)?.['text/html']?.includes(cardId);
  const shared = sharedCells(page);
  if (shared.length) return shared.findIndex((cell) => cell.get('outputs')?.toArray().some(holdsCard));
  return [...page.querySelectorAll(CELLS)].findIndex((cell) => cell.contains(findCard()) || (foldIn(cell) && numberOf(cell) === cellNumber));
}

function indexOfCell(page, cell) {
  return Number(cell.dataset.windowedListIndex ?? [...page.querySelectorAll(CELLS)].indexOf(cell));
}

function ownCell(page) {
  const index = indexIn(page);
  return [...page.querySelectorAll(CELLS)].find((cell) => indexOfCell(page, cell) === index);
}

function isInWindow(page, node) {
  if (!isDrawn(node) || getComputedStyle(node).opacity === '0') return false;
  const box = node.getBoundingClientRect();
  const frame = scrollerOf(page).getBoundingClientRect();
  return box.bottom > frame.top && box.top < frame.bottom;
}

/* By what is really on top there, as an output may scroll in a box of its own. */
function isHeadlineSeen() {
  const card = findCard();
  if (!isDrawn(card)) return false;
  const { left, top, bottom } = card.querySelector('.gd-head').getBoundingClientRect();
  return [top + 2, bottom - 2].every((y) => card.contains(document.elementFromPoint(left + 2, y)));
}

/* Run All leaves the last cell selected and in the window, and that cell has not run before this one. */
function isWhereRunAllLeftIt(page) {
  const selected = page.querySelector('.jp-Cell.jp-mod-active, .cell.selected');
  if (!isInWindow(page, selected) || document.activeElement.closest('.cm-editor, .CodeMirror')) return false;
  const count = sharedCells(page).length || page.querySelectorAll(CELLS).length;
  const number = numberOf(selected);
  return indexOfCell(page, selected) === count - 1 && (!number || number >= cellNumber);
}

function isTypingElsewhere(page, own) {
  const editor = document.activeElement.closest('.cm-content, .CodeMirror');
  return isInWindow(page, editor) && !own?.contains(editor) && /\w/.test(editor.CodeMirror?.getValue() ?? editor.textContent);
}

function isFollowing(page, earlier) {
  const own = ownCell(page);
  const isWhereAnEarlierCardLeftIt = earlier?.page === page && earlier.input?.signal.aborted === false;
  return !isTypingElsewhere(page, own) && (isInWindow(page, own) || isWhereRunAllLeftIt(page) || isWhereAnEarlierCardLeftIt);
}

function stepTowardsCard(page) {
  if (!findCard()) foldIn(ownCell(page))?.click();
  const card = findCard();
  if (isDrawn(card) && getComputedStyle(card.closest(CELLS)).opacity !== '0') {
    card.scrollIntoView({ block: 'nearest' });
    card.querySelector('.gd-head').scrollIntoView({ block: 'nearest' });
    return;
  }
  const inWindow = [...page.querySelectorAll(CELLS)].find((cell) => isInWindow(page, cell));
  const index = indexIn(page);
  const direction = inWindow && index >= 0 ? Math.sign(index - indexOfCell(page, inWindow)) : 0;
  scrollerOf(page).scrollTop += direction * scrollerOf(page).clientHeight;
}

/* A long log is laid out bit by bit, so hold the card in view until it rests. Any input from the user ends that. */
async function scrollToCard(page, turn) {
  const input = (turn.input = new AbortController());
  for (const kind of ['wheel', 'pointerdown', 'keydown']) {
    window.addEventListener(kind, () => input.abort(), { capture: true, passive: true, signal: input.signal });
  }
  let restingSince = Date.now();
  let height = 0;
  for (let steps = 0; steps < MOST_STEPS && !input.signal.aborted; steps++) {
    if (!isHeadlineSeen()) stepTowardsCard(page);
    if (!isHeadlineSeen() || scrollerOf(page).scrollHeight !== height) restingSince = Date.now();
    if (Date.now() - restingSince > HOLD_MILLISECONDS) return;
    height = scrollerOf(page).scrollHeight;
    await pause(50);
  }
}

/* It goes when the card has been seen or is gone. */
async function showNotice(page, turn) {
  document.body.insertAdjacentHTML('beforeend', noticeHtml);
  const notice = document.body.lastElementChild;
  notice.onclick = ({ target }) => {
    if (!target.matches('button')) return;
    notice.remove();
    if (target.dataset.action === 'show') scrollToCard(page, turn);
  };
  while (notice.isConnected && window.gpudoctorReveal === turn && page.isConnected) {
    if (indexIn(page) < 0 || isHeadlineSeen()) break;
    notice.hidden = !page.offsetHeight;
    await pause(300);
  }
  notice.remove();
}

async function reveal() {
  const findPage = () => [...document.querySelectorAll('.jp-Notebook, #notebook')].find((page) => indexIn(page) >= 0);
  if (!await until(findPage)) return;
  const page = findPage();
  const earlier = window.gpudoctorReveal;
  if (earlier?.cardId === cardId) return; /* It is sent twice, as the page may have drawn only one of two outputs. */
  const shouldScroll = isFollowing(page, earlier);
  const turn = (window.gpudoctorReveal = { page, cardId });
  earlier?.input?.abort();
  if (shouldScroll) await scrollToCard(page, turn);
  else await showNotice(page, turn);
}

reveal();
