// The form that predicts from the current model.

import { Channel } from "../api.js";
import { byId, fill, h, onSubmit } from "../dom.js";
import { interval, level, number, range } from "../format.js";
import { problemBox } from "../problems.js";
import { noticesOf } from "./summary.js";

const [form, answer] = [byId("predict-form"), byId("prediction")];
const TYPES = { number: "number", date: "date", timestamp: "text" };
const channel = new Channel();
// What the user typed outlives a refit, so that models can be compared on one case.
const typed = new Map();
let current;

export function clearPrediction() {
  channel.abandon();
  typed.clear();
}

export function showPrediction(reply) {
  const fields = reply.inputs.map((input) => ({ input, control: controlOf(input) }));
  current = { ...reply, fields };
  const labels = fields.map(({ input, control }) =>
    h(
      "label",
      {},
      h("span", {}, input.name, " ", !input.levels && h("span", { class: "note" }, range(input))),
      control,
    ),
  );
  fill(byId("inputs"), labels);
  predict();
}

function controlOf({ name, kind, levels, low, high, typical: exact }) {
  const short = kind === "number" ? Number(exact.toPrecision(6)) : exact;
  const typical = short >= low && short <= high ? short : exact;
  const control = levels
    ? h(
        "select",
        {},
        levels.map((each) => h("option", { value: each }, String(each))),
      )
    : h("input", { type: TYPES[kind], step: "any", required: "" });
  control.value = typed.get(name) ?? typical;
  if (control.value === "") control.value = typical;
  control.addEventListener("input", () => {
    typed.set(name, control.value);
    channel.abandon();
    fill(answer);
  });
  control.addEventListener("change", () => form.checkValidity() && predict());
  return control;
}

function valueOf({ input, control }) {
  if (input.levels) return input.levels[control.selectedIndex];
  return input.kind === "number" ? control.valueAsNumber : control.value;
}

function predict() {
  const { fit, fields } = current;
  const row = Object.fromEntries(fields.map((field) => [field.input.name, valueOf(field)]));
  // Rows are left out by weights of zero, and a new row counts like those that stay.
  const options = { model: fit.model, data: [row], interval: "prediction", confidence: fit.confidence, sample_weights: [1] };
  const onProblem = (problem) => fill(answer, problemBox(problem, { retry: predict }));
  fill(answer);
  channel.call({ route: "predict", options, label: "Predicting" }, showAnswer, onProblem);
}

function showAnswer({ predictions: [value], lower: [low], upper: [high], warnings }) {
  const { fit, formula } = current;
  // The logarithm keeps order, so undoing it carries the interval over, and makes the prediction a median.
  const logged = value != null && low != null && /^log\((`(\\.|[^`\\])+`|[^\s()/^`-]+)\)$/.test(formula.target.text);
  const restored = logged && [value, low, high].map(Math.exp);
  const box = h(
    "div",
    { class: "answer" },
    h("p", { class: "note" }, `Predicted ${fit.targets[0]}`),
    h("p", { class: "value" }, number(value, high - low)),
    low != null && h("p", {}, `${level(fit.confidence)} prediction interval: `, h("strong", {}, interval(low, high))),
    restored &&
      h(
        "p",
        {},
        `As ${formula.target.columns[0]}, that is typically `,
        h("strong", {}, number(restored[0])),
        `, from ${interval(restored[1], restored[2])}.`,
      ),
  );
  fill(answer, box, h("ul", { class: "notices" }, noticesOf(warnings)));
}

onSubmit(form, predict);
