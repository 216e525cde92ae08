// Spend by day, as bars stacked by model.

import { empty, h } from './dom.js';
import { count, day, plural, tokensOf, usd } from './format.js';

const measures = { cost: [(spend) => spend.costUsd, usd], tokens: [tokensOf, count] };
// The dearest models get a colour each, and the rest share the last.
const colours = 6;
const gridLines = 4;
const mostLabels = 7;

// The smallest round step with which the grid covers a value.
function stepFor(value) {
  const magnitude = 10 ** Math.floor(Math.log10(value / gridLines));
  return magnitude * [1, 2, 3, 4, 5, 10].find((factor) => factor * magnitude * gridLines >= value);
}

export function chart({ days, groups = [], totals, timeZone }, measure) {
  const [amountOf, write] = measures[measure];
  if (totals.calls === 0 && totals.costUsd === 0) return empty('Nothing spent in these days', 'Send a message in the chat, and its cost shows up here.');
  if (amountOf(totals) === 0) return empty(`${plural(totals.calls, 'call')}, all free`, 'These models have no price. Choose Tokens to see their use.');
  const step = stepFor(Math.max(...days.map(amountOf)));
  const colour = (name) => `c${Math.min(groups.findIndex((group) => group.name === name), colours - 1)}`;
  const entry = (group) => h('li', {}, h(`i.${colour(group.name)}`), h('bdi', {}, group.name || 'other'), h('b', {}, write(amountOf(group))));
  const labelEvery = Math.ceil(days.length / mostLabels);
  const column = ({ date, groups: parts = [], ...spend }, i) => h(`div.day.${i < days.length / 2 ? 'early' : 'late'}`,
    { tabindex: parts.length > 0 && 0, role: 'img', 'aria-label': `${day(date)}: ${write(amountOf(spend))}` },
    h('div.stack', {}, parts.toSorted((a, b) => colour(a.name).localeCompare(colour(b.name))).map((part) =>
      h(`div.${colour(part.name)}`, { style: { height: `${amountOf(part) / (step * gridLines) * 100}%` } }))),
    (days.length - 1 - i) % labelEvery === 0 && h('span.date', {}, day(date)),
    parts.length > 0 && h('div.tip', {}, h('strong', {}, day(date)), h('ul.legend', {}, parts.map(entry))));
  return h('div.chart', {},
    h('div.summary', {},
      h('p', {}, h('strong', {}, write(amountOf(totals))), ` in ${plural(totals.calls, 'call')} · days in ${timeZone}`),
      h('ul.legend', {}, groups.map(entry))),
    h('div.plot', {},
      h('div.axis', { 'aria-hidden': 'true' }, Array.from({ length: gridLines + 1 }, (_, i) => h('span', {}, write(step * (gridLines - i))))),
      h('div.days', {}, days.map(column))));
}
