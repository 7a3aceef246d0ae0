// The formula's editor, the settings beside it, and the errors of a fit.

import { byId, fill, h, onSubmit, smallButton } from "./dom.js";
import { count } from "./format.js";
import { problemBox } from "./problems.js";

const [form, editor, confidence] = [byId("formula-form"), byId("formula"), byId("confidence")];
const CONTEXT = 50;
let change;

/** `handle` gets the options that the user changed. */
export function onOptions(handle) {
  change = handle;
}

export function showOptions(options) {
  if (editor.value !== options.formula) editor.value = options.formula;
  confidence.value = options.confidence ?? 0.95;
  const chips = adjustmentsOf(options).map(([label, ...names]) => {
    const remove = () => {
      confidence.focus();
      change(Object.fromEntries(names.map((name) => [name, undefined])));
    };
    return smallButton(`${label} ×`, remove, { "aria-label": `Remove: ${label}` });
  });
  fill(byId("adjustments"), chips);
}

/** What remedies have set, each with the options that it stands for. */
function adjustmentsOf({ covariance_type: errors, lags, sample_weights: weights, on_collinear: redundant }) {
  return [
    errors === "HC3" && ["Robust errors (HC3)", "covariance_type"],
    errors === "HAC" && [`Errors for ordered rows (HAC, ${count(lags, "lag")})`, "covariance_type", "lags"],
    weights && [`${count(weights.filter((weight) => !weight).length, "row")} left out`, "sample_weights"],
    redundant && ["Redundant terms dropped", "on_collinear"],
  ].filter(Boolean);
}

export function clearFitProblem() {
  editor.removeAttribute("aria-invalid");
  fill(byId("fit-problem"));
}

/** `undo`, if given, takes back the remedy that led here. */
export function showFitProblem(problem, formula, undo) {
  const drop = () => {
    editor.focus();
    change({ on_collinear: "drop" });
  };
  const shown = { retry: () => change({}), buttons: undo ? [smallButton("Undo the remedy", undo)] : [] };
  if (problem.code === "rank_deficient") shown.buttons.push(smallButton("Drop the redundant terms", drop));
  if (problem.loc[0] === "formula" && problem.loc.length > 1) {
    // The mark takes the place of the message's own excerpt.
    shown.text = problem.detail.replace(/ See character \d+ of .*$/s, "");
    shown.excerpt = pointAt(formula, problem.loc[1]);
  }
  fill(byId("fit-problem"), problemBox(problem, shown)).scrollIntoView({ block: "nearest" });
}

function pointAt(formula, character) {
  // The service counts characters, and JavaScript counts UTF-16 units.
  const start = [...formula].slice(0, character).join("").length;
  const [word] = formula.slice(start).match(/^(`(\\.|[^`\\])*`|[\p{L}\p{N}_.]+|.|)/su);
  const end = start + word.length;
  editor.setAttribute("aria-invalid", "true");
  if (editor.value === formula && form.contains(document.activeElement)) {
    editor.focus();
    editor.setSelectionRange(start, end);
  }
  const before = (start > CONTEXT ? "…" : "") + formula.slice(Math.max(0, start - CONTEXT), start);
  const after = formula.slice(end, end + CONTEXT) + (formula.length > end + CONTEXT ? "…" : "");
  return h("pre", {}, before, h("mark", {}, word || " "), after);
}

onSubmit(form, () => change({ formula: editor.value }));
editor.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  form.requestSubmit();
});
confidence.addEventListener("change", () => change({ formula: editor.value, confidence: Number(confidence.value) }));
