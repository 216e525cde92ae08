// The chat box: streamed turns in a session of its own.

import { ApiError, events, path, request } from './api.js';
import { empty, fill, h } from './dom.js';
import { plural, tokensOf, usd } from './format.js';
import { sessionsLink } from './links.js';
import { bubble, note, toolCall } from './messages.js';

const suggestions = ['What is 12 * (3 + 4)?', 'Remember that my city is Oslo', 'What time is it?'];

// crypto.randomUUID is missing on plain HTTP.
const newSessionId = () => `console-${crypto.getRandomValues(new BigUint64Array(1))[0].toString(36)}`;

// Draws a turn's events into node, and returns once the turn has ended.
async function follow(response, node, changed) {
  let text; // of the step that is being written
  const calls = new Map();
  const speak = () => (text ??= node.appendChild(bubble('assistant', ''))).firstChild;
  for await (const [name, data] of events(response)) {
    switch (name) {
      case 'delta':
        speak().append(data.text);
        break;
      case 'restart':
        text?.remove();
        text = undefined;
        break;
      case 'tool_call':
        text = undefined;
        calls.set(data.id, node.appendChild(toolCall(data)));
        break;
      case 'tool_result':
        calls.get(data.id)?.replaceWith(toolCall(data));
        break;
      case 'error':
        throw new ApiError(0, data.error);
      case 'done': {
        const { answer, mode, model, usage, violations } = data;
        speak().textContent = answer;
        text.append(note([mode === 'cancelled' && 'stopped', model, plural(tokensOf(usage), 'token'), usd(usage.costUsd), usage.estimated && 'estimated']));
        node.append(...violations.map((v) => h(`p.notice.${v.enforcementMode === 'hard_cap' ? 'bad' : 'warn'}`, {}, v.message)));
        return;
      }
    }
    changed();
  }
  throw new ApiError(0, { message: 'The connection closed before the answer ended. The session may have the rest.' });
}

export function chat(agents, onTurn) {
  let id, thread;
  const log = h('div.scroll', { role: 'log' });
  const link = h('a', {}, 'Session');
  const agent = h('select', { name: 'agent', hidden: agents.length < 2, 'aria-label': 'Agent' }, agents.map((name) => h('option', { value: name, selected: name === 'default' }, name)));
  // A session belongs to one user.
  const user = h('input', { name: 'user', placeholder: 'As user (optional)', 'aria-label': 'User ID', autocomplete: 'off', onchange: reset });
  const message = h('textarea', { name: 'message', rows: 1, placeholder: 'Message', 'aria-label': 'Message', onkeydown: sendOnEnter });
  const send = h('button.primary.send', {}, 'Send');
  const stop = h('button.stop', { type: 'button', hidden: true, onclick: cancel }, 'Stop');

  function setBusy(busy) {
    [send.hidden, stop.hidden, user.disabled] = [busy, !busy, busy];
  }

  function reset() {
    id = newSessionId();
    thread = h('div.thread');
    link.href = sessionsLink({ id });
    link.hidden = true;
    setBusy(false);
    fill(log, empty('Try an agent', 'Turns here are real, and count against the limits.'),
      h('div.suggestions', {}, suggestions.map((text) => h('button', { onclick: () => say(text) }, text))));
  }

  const complain = (node, error) => node.append(h('p.notice.bad', { role: 'alert' }, error.message));

  function cancel() {
    request('POST', path`api/sessions/${id}/cancel`).catch((error) => complain(thread, error));
  }

  function sendOnEnter(event) {
    if (event.key === 'Enter' && !event.shiftKey && !event.isComposing) submit(event);
  }

  function submit(event) {
    event.preventDefault();
    if (send.hidden || !message.value.trim()) return;
    say(message.value.trim());
    message.value = '';
  }

  async function say(text) {
    const mine = id;
    const turn = h('div.turn.pending');
    const toEnd = () => log.scrollTo(0, log.scrollHeight);
    thread.append(bubble('user', text), turn);
    fill(log, thread);
    setBusy(true);
    toEnd();
    try {
      const response = await request('POST', 'api/chat', {
        query: { userId: user.value.trim() },
        headers: { 'X-Session-Id': mine },
        body: { message: text, agent: agent.value, stream: true },
      });
      if (mine === id) link.hidden = false;
      await follow(response, turn, toEnd);
    } catch (error) {
      complain(turn, error);
    }
    turn.classList.remove('pending');
    if (mine === id) setBusy(false);
    toEnd();
    onTurn();
  }

  reset();
  return h('aside.card.chat', {},
    h('header', {}, h('h2', {}, 'Chat'), h('div.tools', {}, link, h('button', { onclick: reset }, 'New chat'))),
    log,
    h('div.composer', {}, h('div', {}, agent, user), h('form', { onsubmit: submit }, message, send, stop)));
}
