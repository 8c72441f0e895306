/* The body of the onclick attribute of Stop and Free memory. It opens a comm to the kernel through the Jupyter server's
   WebSocket, on the page's own origin and cookie. So no cell runs, and no widget is saved with the notebook. */
const button = event.target.closest('button[data-action]');
if (!button || button.parentElement.dataset.busy) return;
const bar = button.parentElement;
const { kernel, target } = JSON.parse(bar.dataset.payload);
const say = (text) => { bar.querySelector('[role=status]').textContent = text; };

const config = document.getElementById('jupyter-config-data');
const base = config ? JSON.parse(config.textContent).baseUrl : decodeURIComponent(document.body.dataset.baseUrl);
const id = 'gpudoctor-' + Math.random().toString(36).slice(2);
const socket = new WebSocket(location.origin.replace(/^http/, 'ws') + base + 'api/kernels/' + kernel + '/channels?session_id=' + id);

function finish(text) {
  socket.onmessage = socket.onclose = null;
  socket.close();
  delete bar.dataset.busy;
  say(text);
}

bar.dataset.busy = 'yes';
say('Waiting for the kernel…');
socket.onopen = () => socket.send(JSON.stringify({
  channel: 'shell',
  header: { msg_id: id, session: id, msg_type: 'comm_open', username: '', version: '5.3', date: new Date() },
  parent_header: {},
  metadata: {},
  content: { comm_id: id, target_name: target, data: { button: button.dataset.action } },
}));
socket.onmessage = ({ data }) => {
  const { header, content } = typeof data === 'string' ? JSON.parse(data) : {};
  const isAnswer = header?.msg_type === 'comm_close' && content.comm_id === id;
  if (isAnswer && content.data?.done) finish('Done');
  else if (isAnswer || content?.execution_state === 'restarting') finish('This output has ended. Run its cell again.');
};
socket.onclose = () => finish('The kernel that showed this cannot be reached.');
