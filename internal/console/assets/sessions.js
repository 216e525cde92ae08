// The list of sessions, beside the one that is open.

import { get } from './api.js';
import { badge, card, empty, fill, h, region } from './dom.js';
import { count, plural, when } from './format.js';
import { sessionsLink } from './links.js';
import { session } from './session.js';

const pageSize = 25;

export function sessions() {
  let user, id, list, open;
  let cursors = []; // of the pages after the first, up to the one shown
  const filter = h('input', { type: 'search', name: 'user', placeholder: 'Exact user ID', 'aria-label': 'Show the sessions of a user' });
  const [listBox, detail] = [h('div.scroll'), h('div.detail')];
  const search = (event) => {
    event.preventDefault();
    location.hash = sessionsLink({ user: filter.value.trim() });
  };
  const node = h('div.sessions', {}, card('Sessions', h('form', { onsubmit: search }, filter), listBox), detail);

  const row = (s) => h('li', {}, h('a', { href: sessionsLink({ user, id: s.sessionId }), 'aria-current': s.sessionId === id && 'true' },
    h('div', {}, h('strong', {}, s.sessionId), s.running ? badge('Running', 'good') : h('time', { title: s.lastUsedAt }, when(s.lastUsedAt))),
    h('p', {}, s.lastInput || 'No messages'),
    h('small', {}, s.userId && [h('bdi', {}, s.userId), ' · '], plural(s.commandCount, 'turn'))));
  const turnTo = (label, enabled, next) => h('button', {
    disabled: !enabled,
    onclick: () => {
      cursors = next;
      list.refresh();
    },
  }, label);
  const draw = ({ page }) => {
    if (page.sessions.length === 0 && cursors.length === 0 && !page.nextCursor) {
      return user ? empty('No sessions of this user', 'The ID must match exactly.') : empty('No sessions yet', 'The first message in the chat starts one.');
    }
    return [h('ul.rows', {}, page.sessions.map(row)), h('div.pager', {}, h('span.muted', {}, `${count(page.count)} in all`),
      turnTo('Newer', cursors.length > 0, cursors.slice(0, -1)), turnTo('Older', page.nextCursor, [...cursors, page.nextCursor]))];
  };

  function show(params) {
    id = params.get('id');
    if (user !== (params.get('user') ?? '')) {
      user = filter.value = params.get('user') ?? '';
      cursors = [];
      list = region(async () => ({ id, page: await get('api/sessions', { userId: user, limit: pageSize, cursor: cursors.at(-1) }) }), draw);
      fill(listBox, list.node);
    } else {
      list.refresh();
    }
    open = id && session(id, sessionsLink({ user }));
    node.classList.toggle('open', Boolean(open));
    fill(detail, open ? open.node : h('div.card', {}, empty('No session is open', 'Choose one to see its transcript, tool trace and memory.')));
  }
  return { node, show, refresh: () => [list, open].forEach((part) => part?.refresh()) };
}
