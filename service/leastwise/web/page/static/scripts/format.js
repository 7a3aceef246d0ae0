// Numbers and dates as people read them.

const UNDEFINED = "–";
const MILLISECONDS = { date: 86_400_000, timestamp: 1000 };

const written = (value, options) => value.toLocaleString("en-US", options).replace("E", "e").replaceAll("-", "−");

/** Four digits, or as many more as it takes to show a difference of `spread`. */
export function number(value, spread = 0) {
  if (value == null) return UNDEFINED;
  if (value === 0) return "0";
  const size = Math.abs(value);
  const needed = spread > 0 ? Math.ceil(Math.log10(size / spread)) + 2 : 0;
  const plain = size >= 1e-4 && size < 1e15;
  const whole = plain && size < 1e7 ? Math.floor(Math.log10(size)) + 1 : 0;
  const maximumSignificantDigits = Math.min(Math.max(4, whole, needed), 15);
  return written(value, { maximumSignificantDigits, notation: plain ? "standard" : "scientific" });
}

/** A value from the data, which may be a year, and 2,007 is no year. */
const datum = (value, spread) => number(value, spread).replace(/^(−?\d),(\d{3})$/, "$1$2");

export const fixed = (value, digits) =>
  value == null
    ? UNDEFINED
    : written(value, { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay: "negative" });

export const count = (amount, noun) => `${amount.toLocaleString("en-US")} ${noun}${amount === 1 ? "" : "s"}`;

export const level = (confidence) => `${Math.round(confidence * 100)}%`;

/** A share that is never rounded to all or nothing. */
export function percent(share) {
  if (share > 0.999 && share < 1) return "over 99.9%";
  if (share > 0 && share < 0.001) return "under 0.1%";
  return `${fixed(share * 100, share > 0.99 || share < 0.01 ? 1 : 0)}%`;
}

export const pValue = (p) => (p != null && p < 0.001 ? "< 0.001" : fixed(p, 3));

export const pStatement = (p) => `p ${p < 0.001 ? "" : "= "}${pValue(p)}`;

export const interval = (low, high) =>
  low == null || high == null ? UNDEFINED : `${number(low, high - low)} to ${number(high, high - low)}`;

/** The ends of a column, which are numbers or dates in ISO form. */
export const range = ({ low, high }) =>
  typeof low === "string" ? `${low} to ${high}` : `${datum(low, high - low)} to ${datum(high, high - low)}`;

/** A value on an axis, where a date counts days since 1970 and a timestamp seconds. */
export function onAxis(value, unit, spread) {
  const moment = new Date(value * MILLISECONDS[unit]);
  if (Number.isNaN(moment.getTime())) return datum(value, spread);
  const length = unit === "date" || spread >= 86_400 ? 10 : spread >= 60 ? 16 : 19;
  return moment.toISOString().slice(0, length).replace("T", " ");
}

export const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
