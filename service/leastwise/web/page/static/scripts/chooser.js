// The list of columns, where the target and the predictors are chosen.

import { isNumeric, uses, withPredictors, withTarget, without } from "./choice.js";
import { byId, fill, h } from "./dom.js";
import { count, range } from "./format.js";
import { problemBox } from "./problems.js";

const MOST_LISTED = 300;
const FEWEST_TO_SEARCH = 16;
const KINDS = { number: "number", date: "date", timestamp: "time", category: "category", unusable: "can't be read" };

const [target, filter] = [byId("target"), byId("column-filter")];
let columns = [];
let boxes = new Map();
let choice;
let choose;

export function onChoice(handle) {
  choose = handle;
}

export function showColumns(described, chosen) {
  [columns, choice] = [described, chosen];
  const options = columns.map((column, place) => isNumeric(column) && h("option", { value: place }, column.name));
  fill(target, h("option", { value: "", hidden: "" }, "As in the formula"), options);
  filter.value = "";
  filter.hidden = columns.length < FEWEST_TO_SEARCH;
  list();
}

export function showChoice(chosen) {
  choice = chosen;
  const outputs = choice?.target.columns ?? [];
  const place = outputs.length === 1 ? columns.findIndex((column) => column.name === outputs[0]) : -1;
  target.value = place >= 0 && isNumeric(columns[place]) ? place : "";
  for (const [column, box] of boxes) {
    box.checked = Boolean(choice) && uses(choice, column.name);
    box.disabled = !box.checked && (!choice || column.kind === "unusable" || outputs.includes(column.name));
  }
}

function list() {
  const sought = filter.value.toLowerCase();
  const found = columns.filter((column) => column.name.toLowerCase().includes(sought));
  boxes = new Map();
  fill(byId("columns"), found.slice(0, MOST_LISTED).map(item));
  const more = found.length - MOST_LISTED;
  fill(
    byId("columns-note"),
    more > 0 && `Search to find ${count(more, "more column")}.`,
    !found.length && "No column matches.",
  );
  showChoice(choice);
}

function item(column) {
  const toggle = () => choose(box.checked ? withPredictors(choice, [column]) : without(choice, column.name));
  const box = h("input", { type: "checkbox", onchange: toggle });
  boxes.set(column, box);
  const kind = h("span", { class: `kind ${column.kind}` }, KINDS[column.kind]);
  const summary = summaryOf(column);
  const label = h(
    "label",
    {},
    box,
    h("span", { class: "name" }, column.name),
    kind,
    h("span", { class: "note", title: summary }, summary),
  );
  return h("li", {}, label, column.error && problemBox({ loc: [], ...column.error }));
}

function summaryOf(column) {
  if (column.error) return "";
  if (!column.n_distinct) return "empty";
  const values = column.levels ? `${count(column.n_distinct, "level")}: ${column.levels.join(", ")}` : range(column);
  return column.n_missing ? `${column.n_missing.toLocaleString("en-US")} missing · ${values}` : values;
}

filter.addEventListener("input", list);
target.addEventListener("change", () => choose(withTarget(choice, columns[target.value])));
byId("all-numbers").addEventListener(
  "click",
  () => choice && choose(withPredictors(choice, columns.filter(isNumeric))),
);
byId("no-predictors").addEventListener("click", () => choice && choose({ ...choice, terms: [] }));
