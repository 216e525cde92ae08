// How a message and a tool call look, in a transcript and in the chat.

import { h } from './dom.js';
import { json, plural } from './format.js';

export const note = (parts) => h('small.note', {}, parts.filter(Boolean).join(' · '));

export const bubble = (role, text, parts) => h(`div.message.${role}`, {}, h('p', { dir: 'auto' }, text), parts && note(parts));

export function toolCall({ tool, arguments: args, result, isError, attempts, durationMs }) {
  const ran = attempts === 0 ? ['not run'] : [isError && 'failed', attempts > 1 && plural(attempts, 'attempt'), attempts && `${durationMs} ms`];
  return h(isError ? 'div.tool.bad' : 'div.tool', {},
    h('div', {}, h('strong', {}, tool), note(ran)),
    args !== undefined && h('code', {}, json(args)),
    result !== undefined && h('samp', {}, result));
}
