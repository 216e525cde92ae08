// Calls Bursar's public API with the key and tenant that this tab has chosen.

const root = new URL('..', import.meta.url);

const stored = (name) => ({
  get: () => sessionStorage.getItem(name) ?? '',
  set: (value) => (value ? sessionStorage.setItem(name, value) : sessionStorage.removeItem(name)),
});
export const key = stored('bursar.key');
export const tenant = stored('bursar.tenant');

// It fires 'unauthorized' when the server wants a key, or another one.
export const access = new EventTarget();

export class ApiError extends Error {
  constructor(status, { message, requestId }) {
    super(message);
    Object.assign(this, { status, requestId });
  }
}

// path`api/sessions/${id}` escapes what is put into it.
export const path = (parts, ...ids) => String.raw(parts, ...ids.map(encodeURIComponent));

// fetch takes a header as one character for each byte.
const headerBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

export async function request(method, route, { query, headers, body } = {}) {
  const url = new URL(route, root);
  for (const [name, value] of Object.entries({ tenant: tenant.get(), ...query })) {
    if (value) url.searchParams.set(name, value);
  }
  const sentKey = key.get();
  let response;
  try {
    response = await fetch(url, {
      method,
      headers: { ...headers, ...(sentKey && { Authorization: `Bearer ${headerBytes(sentKey)}` }), ...(body && { 'Content-Type': 'application/json' }) },
      body: body && JSON.stringify(body),
    });
  } catch {
    throw new ApiError(0, { message: 'The server cannot be reached.' });
  }
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({})); // a proxy's error page is not JSON
  const failure = new ApiError(response.status, error ?? { message: `The server answered with status ${response.status}.` });
  if (response.status === 401 && sentKey === key.get()) access.dispatchEvent(new CustomEvent('unauthorized', { detail: failure }));
  throw failure;
}

export const get = async (route, query) => (await request('GET', route, { query })).json();

// Yields the [name, data] of each server-sent event. EventSource can neither POST nor send a key.
export async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ''; ;) {
    const { value, done } = await reader.read().catch(() => ({ done: true })); // the caller sees that no last event came
    if (done) return;
    const blocks = (rest + value).split('\n\n');
    rest = blocks.pop();
    for (const block of blocks) {
      const field = (name) => block.split('\n').find((line) => line.startsWith(`${name}: `))?.slice(name.length + 2);
      if (field('data')) yield [field('event'), JSON.parse(field('data'))];
    }
  }
}
