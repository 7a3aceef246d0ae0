// The options that say how to read a file, where the file leaves it open.

import { byId, onSubmit, smallButton } from "./dom.js";

const form = byId("reading-form");
const fields = [...form.elements].filter((field) => field.name);
const TAB = "tab";

const ACTIONS = {
  separator: "Set the separator",
  decimal: "Set the decimal mark",
  encoding: "Set the encoding",
  header: "Say that there are no names",
  header_row: "Say where the names are",
  last_row: "Say where the table ends",
  on_similar_levels: "Say whether they are one level",
  sheet: "Choose the sheet",
  date_format: "Set the date format",
  na_values: "Set the marks for missing",
};

export const onReadAgain = (handle) => onSubmit(form, handle);

export function resetReading() {
  form.reset();
  byId("reading").open = false;
  showReading();
}

export function readingOptions() {
  const options = Object.fromEntries(fields.filter((field) => field.value).map((field) => [field.name, field.value]));
  if (options.separator === TAB) options.separator = "\t";
  if (options.na_values) options.na_values = marksIn(options.na_values);
  return options;
}

// An empty mark would tell the service to forget the usual ones, which a stray blank line should not.
function marksIn(text) {
  const marks = text.split("\n").map((mark) => mark.trim());
  return marks.some(Boolean) ? marks.filter(Boolean) : undefined;
}

/** Show in each empty field what the service found for itself. */
export function showReading(found = {}) {
  for (const field of fields.filter((each) => each instanceof HTMLInputElement)) {
    const value = found[field.name];
    field.placeholder = value === "\t" ? TAB : ["string", "number"].includes(typeof value) ? value : "Automatic";
  }
}

/** Buttons for the options that a problem names: an answer where the choices are known, or else the field. */
export function mendsOf({ detail, loc }) {
  const settle = (label, value) =>
    smallButton(label, () => {
      form.elements[loc[0]].value = value;
      byId("file-name").focus();
      form.requestSubmit();
    });
  if (loc[0] === "decimal" && !form.elements.decimal.value) {
    return [settle("1,234 is over a thousand", "."), settle("1,234 is just over one", ",")];
  }
  if (loc[0] === "on_similar_levels") return [settle("They are one level", "join"), settle("They differ", "keep")];
  const formats = loc[0] === "date_format" && detail.match(/`date_format` to (%.+ or %.+)\.$/)?.[1].split(" or ");
  if (formats) return formats.map((format) => settle(orderOf(format), format));
  const named = fields.filter(({ name }) => loc[0] === name || detail.includes(`\`${name}\``));
  return named.map((field) => smallButton(ACTIONS[field.name], () => reveal(field)));
}

const orderOf = (format) => `${{ d: "Day", m: "Month" }[format[1]] ?? "Year"} first (${format})`;

function reveal(field) {
  byId("reading").open = true;
  field.focus();
}
