// The first page: limits, spend, and who spends.

import { get } from './api.js';
import { chart } from './chart.js';
import { card, choice, empty, h, region } from './dom.js';
import { count, tokensOf, usd } from './format.js';
import { gauges } from './gauges.js';
import { sessionsLink } from './links.js';

const topUsers = 8;

function users({ groups = [], totals }) {
  if (!groups.some(({ name }) => name)) return empty('No named users yet', 'Requests with an X-User-Id header are listed here by what they cost.');
  const share = (group) => (totals.costUsd > 0 ? group.costUsd / totals.costUsd : group.calls / totals.calls);
  return h('table.users', {},
    h('thead', {}, h('tr', {}, ['User', 'Share', 'Calls', 'Tokens', 'Cost'].map((title) => h('th', {}, title)))),
    h('tbody', {}, groups.slice(0, topUsers).map((group) => h('tr', {},
      h('td', { title: group.name }, group.name ? h('a', { href: sessionsLink({ user: group.name }) }, group.name) : h('em', {}, 'no user')),
      h('td', {}, h('div.share', {}, h('div', { style: { width: `${share(group) * 100}%` } }))),
      [count(group.calls), count(tokensOf(group)), usd(group.costUsd)].map((text) => h('td', {}, text))))));
}

export function overview() {
  let days = 7;
  let measure = 'cost';
  const limits = region(() => get('api/budget/guardrails'), gauges);
  const spend = region(async () => [await get('api/budget', { days, groupBy: 'model' }), measure], (data) => chart(...data));
  const spenders = region(() => get('api/budget', { days, groupBy: 'user' }), users);
  const period = h('span.muted', {}, `last ${days} days`);
  const refresh = () => [limits, spend, spenders].forEach((part) => part.refresh());
  const node = h('div.overview', {},
    limits.node,
    card('Spend by model', [
      choice('Measure', [['cost', 'Cost'], ['tokens', 'Tokens']], measure, (value) => {
        measure = value;
        spend.refresh();
      }),
      choice('Period', [[7, '7 days'], [30, '30 days'], [90, '90 days']], days, (value) => {
        days = value;
        period.textContent = `last ${days} days`;
        refresh();
      }),
    ], spend.node),
    card('Top users', period, spenders.node));
  return { node, refresh };
}
