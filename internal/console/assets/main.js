// The shell: signing in, choosing a tenant, and which page is shown.

import { access, get, key, tenant } from './api.js';
import { chat } from './chat.js';
import { failure, fill, h } from './dom.js';
import { overview } from './overview.js';
import { sessions } from './sessions.js';

const refreshEvery = 10_000;

const [app, pages, tenantForm, signOut] = ['app', 'pages', 'tenant', 'sign-out'].map((id) => document.getElementById(id));
const main = h('main');
let page; // {name, node, refresh, show}; undefined until signed in

function leave(content) {
  page = undefined;
  pages.hidden = tenantForm.hidden = signOut.hidden = true;
  app.className = 'alone';
  fill(app, content);
}

function askForKey(problem) {
  key.set('');
  tenant.set('');
  const input = h('input', { type: 'password', name: 'key', required: true, autocomplete: 'off' });
  const submit = (event) => {
    event.preventDefault();
    key.set(input.value.trim().replace(/^Bearer\s+/i, ''));
    enter();
  };
  leave(h('form.card.sign-in', { onsubmit: submit },
    h('h1', {}, 'Sign in'),
    h('p', {}, 'This server has API keys. An app key shows its tenant, and an admin key any tenant. The key is kept only in this tab.'),
    h('label', {}, 'API key', input),
    problem && h('p.problem', { role: 'alert' }, problem),
    h('button.primary', {}, 'Open the console')));
  input.focus();
}

const isAdmin = () => get('api/admin/keys').then(() => true, (error) => error.status !== 403 && Promise.reject(error));

async function enter() {
  let models, admin;
  try {
    models = await get('v1/models');
    admin = key.get() !== '' && await isAdmin();
  } catch (error) {
    if (error.status === 401) return;
    if (tenant.get() && error.status === 400) return refuseTenant(error);
    leave(h('div.card', {}, failure(error, enter)));
    signOut.hidden = !key.get();
    return;
  }
  const agents = models.data.filter(({ id }) => id.startsWith('agent/')).map(({ id }) => id.slice('agent/'.length));
  tenantForm.tenant.value = tenant.get();
  [pages.hidden, tenantForm.hidden, signOut.hidden] = [false, !admin, !key.get()];
  app.className = 'workspace';
  fill(app, main, chat(agents, () => page?.refresh()));
  page = { refresh() {} };
  route();
}

async function refuseTenant(error) {
  tenant.set('');
  await enter();
  tenantForm.tenant.setCustomValidity(error.message);
  tenantForm.reportValidity();
}

function route() {
  if (!page) return;
  const [asked, query] = location.hash.slice(1).split('?');
  const name = ['sessions', 'chat'].includes(asked) ? asked : 'overview';
  app.dataset.page = name;
  for (const link of pages.children) link.ariaCurrent = link.hash === `#${name}` ? 'page' : null;
  // On a wide screen the chat is always at the side, and the overview beside it.
  const view = name === 'sessions' ? sessions : overview;
  if (page.view !== view) {
    page = { view, ...view() };
    fill(main, page.node);
  }
  page.show?.(new URLSearchParams(query));
}

access.addEventListener('unauthorized', ({ detail }) => askForKey(key.get() && `That key was not accepted: ${detail.message}`));
signOut.addEventListener('click', () => askForKey());
tenantForm.addEventListener('input', () => tenantForm.tenant.setCustomValidity(''));
tenantForm.addEventListener('submit', (event) => {
  event.preventDefault();
  tenant.set(tenantForm.tenant.value.trim());
  history.replaceState(null, '', location.hash.split('?')[0] || '#overview');
  enter();
});
addEventListener('hashchange', route);
setInterval(() => document.hidden || page?.refresh(), refreshEvery);
enter();
