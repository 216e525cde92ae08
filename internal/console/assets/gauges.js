// The day and month limits, each as a dial of what is spent, held and left.

import { badge, h, svg } from './dom.js';
import { count, percent, usd, when } from './format.js';

const titles = { CostPerDay: 'Cost today', TokensPerDay: 'Tokens today', CallsPerDay: 'Calls today', CostPerMonth: 'Cost this month' };
const scopes = { total: 'all tenants', key: 'this key', user: 'this user' };
const nearlyUsed = 0.8;

const arc = (part, share) => share > 0 &&
  svg('path', { class: part, d: 'M8 60a52 52 0 0 1 104 0', pathLength: 100, 'stroke-dasharray': `${Math.min(share, 1) * 100} 200` });

function gauge({ type, scope, unit, limit, current, held, estimated, remaining, isExceeded, isHardCap, resetsAt }) {
  const write = unit === 'usd' ? usd : count;
  const limited = limit !== null;
  const shareOf = (amount) => (!limited ? 0 : limit > 0 ? amount / limit : 1);
  const tone = isExceeded ? 'bad' : shareOf(current) >= nearlyUsed ? 'warn' : 'good';
  const title = [titles[type], scopes[scope]].filter(Boolean).join(', ');
  const figure = (part, label, amount) => h(`div.${part}`, {}, h('dt', {}, label), h('dd', { title: amount }, amount === null ? '–' : write(amount)));
  return h(`article.card.gauge.${tone}`, { 'data-limit': `${scope}/${type}` },
    h('h3', {}, title),
    h('div.dial', {},
      svg('svg', { viewBox: '0 0 120 66', 'aria-hidden': 'true' }, arc('left', 1), arc('held', shareOf(current + held)), arc('spent', shareOf(current))),
      h('div', {}, limited ? h('strong', {}, percent(shareOf(current))) : h('strong.amount', {}, write(current)), h('span', {}, limited ? `of ${write(limit)}` : 'no limit'))),
    h('dl', {},
      figure('spent', 'Spent', current),
      estimated > 0 && figure('estimated', 'estimated', estimated),
      figure('held', 'Held', held),
      figure('left', 'Left', remaining)),
    h('footer', {}, limited && badge(isHardCap ? 'Hard cap' : 'Warns only', isHardCap ? tone : 'plain'), h('span', { title: resetsAt }, `resets ${when(resetsAt)}`)));
}

export const gauges = ({ limits }) => h('div.gauges', {}, limits.filter(({ type, scope }) => titles[type] && scope !== 'session').map(gauge));
