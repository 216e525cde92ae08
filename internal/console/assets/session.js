// One session: its transcript, tool trace and memory.

import { get, path } from './api.js';
import { badge, choice, empty, fill, h, region } from './dom.js';
import { bytes, json, plural, when } from './format.js';
import { bubble, toolCall } from './messages.js';

// How many messages or tool calls are read at first, and added by each "Show earlier".
const batch = 100;

// A step's results follow it in the order of its calls, and are shown with them.
function message({ role, content, toolCalls = [], model, incomplete, at }, i, all) {
  if (role === 'tool') return all.slice(0, i).every((m) => m.role === 'tool') && toolCall({ tool: 'Result', result: content });
  const withResult = (call, n) => toolCall({ ...call, result: all[i + 1 + n]?.content });
  const note = [role === 'assistant' && (model || 'Bursar'), incomplete && 'incomplete', new Date(at).toLocaleString()];
  return [(content || toolCalls.length === 0) && bubble(role, content, note), toolCalls.map(withResult)];
}

// The end of a session's transcript or trace, which can be extended backwards.
function tail(route, field, draw, nothing) {
  let last = batch;
  const earlier = () => {
    last += batch;
    view.refresh();
  };
  const view = region(async () => ({ last, items: (await get(route, { last }))[field] }), ({ items }) => (items.length === 0 ? nothing :
    h('div.thread', {}, items.length === last && h('button.earlier', { onclick: earlier }, 'Show earlier'), items.map(draw))));
  return view;
}

async function loadMemory(id) {
  const [{ userId }, { memory }] = await Promise.all([get(path`api/sessions/${id}`), get(path`api/sessions/${id}/memory`)]);
  const longTerm = userId ? await Promise.all([get(path`api/users/${userId}/facts`), get(path`api/users/${userId}/episodes`)]) : [];
  return Object.assign({ memory, facts: {}, episodes: [] }, ...longTerm);
}

function drawMemory({ memory, facts, episodes }) {
  const entry = ([key, { value, sensitive }]) => [key, sensitive ? h('details', {}, h('summary', {}, 'Sensitive'), json(value)) : json(value)];
  const layers = [
    ['Working memory', Object.entries(memory).map(entry)],
    ['Facts about the user', Object.entries(facts).map(entry)],
    ['Episodes', episodes.map(({ at, summary }) => [when(at), summary])],
  ].filter(([, rows]) => rows.length > 0);
  if (layers.length === 0) return empty('Nothing remembered', 'The memory tool and the API write entries here.');
  return h('div.memory', {}, layers.map(([title, rows]) => [h('h3', {}, title), h('dl', {}, rows.map(([key, value]) => [h('dt', {}, key), h('dd', {}, value)]))]));
}

const tabs = {
  transcript: (id) => tail(path`api/sessions/${id}/transcript`, 'messages', message, empty('No messages')),
  trace: (id) => tail(path`api/sessions/${id}/trace`, 'toolTrace', toolCall, empty('No tool calls', 'The agent has used no tool in this session.')),
  memory: (id) => region(() => loadMemory(id), drawMemory),
};

export function session(id, back) {
  let tab;
  const body = h('div.scroll');
  const choose = (name) => {
    tab = tabs[name](id);
    fill(body, tab.node);
  };
  choose('transcript');
  const facts = region(() => get(path`api/sessions/${id}`).catch(() => null), (s) => s && h('div.facts', {}, // the tab shows any error
    s.running && badge('Running', 'good'),
    [s.userId && `user ${s.userId}`, s.agent && `agent ${s.agent}`, plural(s.commandCount, 'turn'), bytes(s.storageBytes)].filter(Boolean).map((text) => badge(text))));
  const node = h('section.card', {},
    h('header', {}, h('a.back', { href: back }, '← Sessions'), h('h2', {}, id),
      choice('Part of the session', [['transcript', 'Transcript'], ['trace', 'Tool trace'], ['memory', 'Memory']], 'transcript', choose)),
    facts.node, body);
  return { node, refresh: () => [facts, tab].forEach((part) => part.refresh()) };
}
