// Times are in microseconds throughout.

const TIME_UNITS = [["µs", 1], ["ms", 1e3], ["s", 1e6]];

function unitOf(time) {
  return TIME_UNITS.find(([, size]) => time < 999.5 * size) ?? TIME_UNITS.at(-1);
}

function formatTime(time) {
  const [unit, size] = unitOf(time);
  const decimals = unit === "s" ? 2 : Number(time < 99.95 * size);
  return `${(time / size).toFixed(decimals)} ${unit}`;
}

function formatTick(time) {
  const [unit, size] = unitOf(time);
  return time ? `${Number((time / size).toPrecision(6))} ${unit}` : "0";
}

function formatCount(count) {
  return count.toLocaleString("en");
}

function plural(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

function percent(share) {
  return `${100 * share}%`;
}

function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

// The first of the items with the largest size.
function largest(items, size) {
  return items.reduce((best, item) => (size(item) > size(best) ? item : best), items[0]);
}

function quantile(values, share) {
  return Float64Array.from(values).sort()[Math.round(share * (values.length - 1))];
}

function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

// The first of 1, 2, 5, 10, 20 and so on that is at least `least`.
function roundUp(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

// Round numbers from `low` to `high`, at least `spacing` apart.
function ticks(low, high, spacing) {
  const step = roundUp(spacing);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.max(0, Math.floor(high / step) - first + 1) }, (_, index) => (first + index) * step);
}
