// Writes amounts and times for people.

const dollars = (options) => new Intl.NumberFormat('en-US', { style: 'currency', currency: 'USD', ...options });
const cents = dollars({});
const fractions = dollars({ maximumSignificantDigits: 3 });
const compact = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 3 });
const relative = new Intl.RelativeTimeFormat('en', { style: 'narrow' });

// One call often costs far less than a cent, which must not read as nothing.
export function usd(amount) {
  if (amount === 0) return '$0';
  const precise = fractions.format(amount);
  return amount < 1 && /\.\d{3}/.test(precise) ? precise : cents.format(amount);
}

export const count = (n) => (n < 100_000 ? n.toLocaleString('en-US') : compact.format(n));

export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`;

export const bytes = (n) => (n < 1024 ? `${n} B` : n < 2 ** 20 ? `${(n / 1024).toFixed(1)} KiB` : `${(n / 2 ** 20).toFixed(1)} MiB`);

export const tokensOf = (spend) => spend.inputTokens + spend.outputTokens;

// Rounded down, so that 100% means that nothing is left.
export const percent = (share) => (share > 0 && share < 0.01 ? '<1%' : `${Math.floor(share * 100 + 1e-9)}%`);

// A report's date is in the budget's time zone, which the browser's must not shift.
export const day = (date) => new Date(`${date}T00:00:00Z`).toLocaleDateString('en-US', { month: 'short', day: 'numeric', timeZone: 'UTC' });

export function when(time) {
  const minutes = (new Date(time) - Date.now()) / 60_000;
  const size = Math.abs(minutes);
  if (size < 1) return 'now';
  const [length, unit] = size < 60 ? [1, 'minute'] : size < 48 * 60 ? [60, 'hour'] : [24 * 60, 'day'];
  return relative.format(Math.round(minutes / length), unit);
}

// On one line, but with spaces at which it can wrap.
export const json = (value) => (typeof value === 'string' ? value : JSON.stringify(value, null, 1).replace(/\n */g, ' '));
