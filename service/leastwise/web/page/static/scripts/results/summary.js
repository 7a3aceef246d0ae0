// The fit in a sentence or two, its main figures, and its warnings.

import { byId, fill, h } from "../dom.js";
import { count, fixed, interval, level, number, pValue, percent } from "../format.js";
import { withCode } from "../problems.js";

const rSquared = (value) => (value > 0.999 && value < 1 ? "> 0.999" : fixed(value, 3));
const strong = (text) => h("strong", {}, text);

export function showSummary(reply) {
  const { fit, checks } = reply;
  fill(byId("headline"), slopeOf(reply), shareOf(reply));
  const centred = fit.r_squared_kind === "centered";
  const figures = [
    [centred ? "R²" : "R², about zero", rSquared(fit.r_squared), `adjusted ${rSquared(fit.adj_r_squared)}`],
    ["Typical miss", number(fit.residual_std_error), "residual std. error"],
    [
      "Rows used",
      fit.n_samples.toLocaleString("en-US"),
      `${fit.n_dropped ? fit.n_dropped.toLocaleString("en-US") : "none"} incomplete`,
    ],
    ["p-value of the model", pValue(fit.f_p_value), fit.f_statistic != null && `F = ${number(fit.f_statistic)}`],
  ];
  const tiles = figures.map(([name, value, aside]) =>
    h("div", {}, h("dt", {}, name), h("dd", {}, value, h("span", { class: "note" }, aside))),
  );
  fill(byId("figures"), tiles, verdictOf(checks));
  const withChecks = ["serial_gaps", ...checks.map(({ code }) => code)];
  fill(byId("notices"), noticesOf(fit.warnings.filter(({ code }) => !withChecks.includes(code))));
}

function verdictOf(checks) {
  const made = checks.filter(({ status }) => status !== "undefined");
  const failed = made.filter(({ status }) => status === "failed").length;
  const onclick = () => {
    byId("checks-title").focus({ preventScroll: true });
    byId("checks-title").scrollIntoView();
  };
  const link = h("button", { type: "button", class: "quiet", onclick }, failed ? "See what to do" : "See the checks");
  return h(
    "div",
    {},
    h("dt", {}, "Checks passed"),
    h("dd", { class: failed ? "doubtful" : null }, `${made.length - failed} of ${made.length}`, link),
  );
}

export const noticesOf = (warnings) => warnings.map(({ message }) => h("li", {}, withCode(message)));

/** Only a straight line on one column has a slope that a sentence can give. */
function slopeOf({ fit, line }) {
  const last = fit.terms.length - 1;
  if (!line || fit.df_model !== 1 || fit.terms[last] !== line.column || !fit.coefficients[last]) return null;
  const [slope, low, high] = [fit.coefficients[last], fit.conf_low[last], fit.conf_high[last]];
  const [step, target] = [{ number: "unit", date: "day", timestamp: "second" }[line.unit], fit.targets[0]];
  if (low <= 0 && high >= 0)
    return ["These rows show no clear straight-line link between ", strong(line.column), " and ", strong(target), ". "];
  const bounds = slope > 0 ? interval(low, high) : interval(-high, -low);
  return [
    `For each extra ${step} of `,
    strong(line.column),
    ", ",
    strong(target),
    " is on average ",
    strong(`${number(Math.abs(slope), high - low)} ${slope > 0 ? "higher" : "lower"}`),
    low != null && high > low && ` (${level(fit.confidence)} interval ${bounds})`,
    ". ",
  ];
}

function shareOf({ fit, inputs }) {
  const target = fit.targets[0];
  if (!inputs.length)
    return [
      "The mean of ",
      strong(target),
      " is ",
      strong(number(fit.coefficients[0], fit.std_errors[0])),
      ". Choose a predictor to explain it.",
    ];
  if (fit.r_squared == null) return [strong(target), " does not vary, so there is nothing to explain."];
  const subject = inputs.length === 1 ? "The model accounts" : `Together, ${count(inputs.length, "predictor")} account`;
  const about = fit.r_squared_kind === "centered" ? "" : " about zero";
  return [`${subject} for `, strong(percent(fit.r_squared)), ` of the variation in ${target}${about}.`];
}
