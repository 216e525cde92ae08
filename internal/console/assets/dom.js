// Builds elements. A string always becomes a text node, so stored text can never be markup.

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) node.addEventListener(name.slice(2), value);
    else if (name === 'style') Object.assign(node.style, value); // the page's policy forbids the attribute
    else if (value != null && value !== false) node.setAttribute(name, value === true ? '' : value);
  }
  node.append(...present(children));
  return node;
}

const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false && child !== '');

// h('p.note', {title: 'x'}, 'text') is <p class="note" title="x">text</p>.
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split('.');
  const node = document.createElement(tag);
  node.classList.add(...classes);
  return build(node, attributes, children);
}

export const svg = (tag, attributes, ...children) => build(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

export const fill = (node, ...children) => node.replaceChildren(...present(children));

export const empty = (title, hint) => h('div.state', {}, h('strong', {}, title), hint && h('span', {}, hint));

export const badge = (text, tone = 'plain') => h(`span.badge.${tone}`, {}, text);

export const card = (title, tools, ...body) => h('section.card', {}, h('header', {}, h('h2', {}, title), h('div.tools', {}, tools)), body);

export function failure(error, retry) {
  if (error.status === 403) return empty('Not shown with this key', error.message);
  return h('div.state.failed', { role: 'alert' },
    h('strong', {}, error.status === 404 ? 'Not found' : 'This could not be loaded'),
    h('span', {}, error.message),
    error.requestId && h('code', {}, `request ${error.requestId}`),
    error.status !== 404 && h('button', { onclick: retry }, 'Try again'));
}

// A region shows what draw makes of what load returns, or why it could not. Only the latest load
// is shown, and one that brings nothing new leaves focus and selection alone.
export function region(load, draw) {
  const node = h('div.region', {}, h('div.state.loading', {}, 'Loading…'));
  let latest = 0;
  let shown;
  async function refresh() {
    const mine = ++latest;
    try {
      const data = await load();
      const state = JSON.stringify(data);
      if (mine !== latest || state === shown) return;
      fill(node, draw(data));
      shown = state;
    } catch (error) {
      if (mine !== latest) return;
      shown = undefined;
      fill(node, failure(error, refresh));
    }
  }
  refresh();
  return { node, refresh };
}

// A row of buttons, of which one is pressed. Options are [value, label].
export function choice(label, options, chosen, onChange) {
  const buttons = options.map(([value, text]) => h('button', {
    'aria-pressed': String(value === chosen),
    'data-value': value,
    onclick: ({ currentTarget }) => {
      for (const button of buttons) button.setAttribute('aria-pressed', String(button === currentTarget));
      onChange(value);
    },
  }, text));
  return h('div.choice', { role: 'group', 'aria-label': label }, buttons);
}
