// The current model: its options, the call that fits it, and the views that follow from the reply.

import { Channel } from "./api.js";
import { showChecks } from "./results/checks.js";
import { formulaOf } from "./choice.js";
import { onChoice, showChoice } from "./chooser.js";
import { showCoefficients } from "./results/coefficients.js";
import { showCorrelations } from "./results/correlations.js";
import { announce, byId } from "./dom.js";
import { clearFitProblem, onOptions, showFitProblem, showOptions } from "./formula.js";
import { showPlots } from "./results/plots.js";
import { clearPrediction, showPrediction } from "./results/prediction.js";
import { showSummary } from "./results/summary.js";
import { showTakeaway } from "./results/takeaway.js";

const [results, undo] = [byId("results"), byId("undo")];
const channel = new Channel();
let source;
let options;
// The options from before each remedy that is in force.
let earlier = [];

export function clearFit() {
  channel.abandon();
  clearPrediction();
  clearFitProblem();
  source = null;
  results.hidden = true;
}

/** `opened` is `{ file, isExample, reading, columns }`. */
export function startFitting(opened, formula) {
  [source, options] = [opened, {}];
  change({ formula });
}

function change(changes) {
  earlier = [];
  refit({ ...options, ...changes });
}

function applyRemedy(remedy) {
  earlier.push({ options, label: remedy.label });
  byId("checks-title").focus();
  // Lags belong to one kind of errors.
  refit({ ...options, ...("covariance_type" in remedy.options && { lags: undefined }), ...remedy.options });
}

function refit(next) {
  if (!source) return;
  options = next;
  showOptions(options);
  undo.hidden = !earlier.length;
  undo.title = earlier.at(-1)?.label ?? "";
  results.setAttribute("aria-busy", "true");
  const asked = { ...options, ...source.reading, include: ["diagnostics"] };
  const request = { route: "plot", file: source.file, options: asked, label: "Fitting" };
  channel.call(request, (reply) => show(reply, asked), fail);
}

function show(reply, asked) {
  const { formula, fit } = reply;
  results.hidden = results.inert = false;
  results.removeAttribute("aria-busy");
  clearFitProblem();
  showChoice(formula);
  showSummary(reply);
  showChecks(reply, applyRemedy);
  showCoefficients(reply);
  showPlots(reply);
  showPrediction(reply);
  showTakeaway(source, asked, fit);
  showCorrelations(
    source,
    [formula.target, ...formula.terms].flatMap((part) => part.columns),
  );
  announce(byId("headline").textContent);
}

function fail(problem) {
  // The results on show belong to another formula, so nothing may be taken from them.
  results.inert = true;
  results.removeAttribute("aria-busy");
  clearFitProblem();
  showFitProblem(problem, options.formula, earlier.length && undoRemedy);
}

function undoRemedy() {
  byId(results.inert ? "formula" : "checks-title").focus();
  refit(earlier.pop().options);
}

undo.addEventListener("click", undoRemedy);
onOptions(change);
onChoice((choice) => {
  showChoice(choice);
  change({ formula: formulaOf(choice) });
});
