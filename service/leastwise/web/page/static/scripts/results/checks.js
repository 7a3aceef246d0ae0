// The assumption checks in plain words, with a button for each remedy.

import { byId, fill, h, smallButton } from "../dom.js";
import { fixed, pStatement } from "../format.js";

const WORDS = {
  nonlinearity: {
    subject: "Shape",
    passed: "No sign of a missed curve",
    failed: "The relation looks curved",
    meaning: "The model is too high in some ranges and too low in others.",
    plot: "residual-plot",
  },
  heteroskedasticity: {
    subject: "Spread",
    passed: "The misses are evenly spread",
    failed: "The misses are unevenly spread",
    remedied: "Robust errors allow for uneven spread",
    meaning: "The estimates stand, but their intervals and p-values may mislead.",
    plot: "residual-plot",
  },
  autocorrelation: {
    subject: "Order",
    passed: "Neighbouring rows look independent",
    failed: "Neighbouring rows miss alike",
    remedied: "The errors allow for the rows' order",
    meaning: "If the rows are in time order, the intervals mislead. If they are only sorted, this may mean nothing.",
    plot: "residual-plot",
  },
  non_normal_residuals: {
    subject: "Normality",
    passed: "The misses look normal",
    failed: "The misses are not normal",
    meaning: "Skew or outliers make prediction intervals unreliable.",
    plot: "quantile-plot",
  },
  collinearity: {
    subject: "Overlap",
    passed: "No predictors overlap much",
    failed: "Some predictors say the same thing",
    meaning: "Their separate effects are imprecise. Predictions are not harmed.",
    measure: "VIF",
    plot: "coefficients",
  },
  influential_rows: {
    subject: "Influence",
    passed: "No single row steers the fit",
    failed: "A single row can steer the fit",
    meaning: "Check it for a mistake before you leave it out.",
    measure: "Cook's D",
    plot: "leverage-plot",
  },
};
const SIGNS = {
  passed: ["✓", "Passed"],
  remedied: ["✓", "Remedied"],
  failed: ["!", "Failed"],
  undefined: ["–", "Not checked"],
};
const MANY_ROWS = 5000;

/** `apply` is called with the remedy that the user picks. */
export function showChecks({ checks, fit }, apply) {
  fill(
    byId("checks"),
    checks.map((check) => item(check, fit, apply)),
  );
  const oversensitive =
    fit.n_samples > MANY_ROWS && checks.some((check) => check.status === "failed" && "p_value" in check);
  fill(
    byId("checks-note"),
    oversensitive && "With this many rows, tests notice even harmless departures. Judge by the plots.",
  );
}

function item(check, fit, apply) {
  const words = WORDS[check.code];
  const [sign, status] = SIGNS[check.status];
  const evidence =
    check.p_value != null
      ? pStatement(check.p_value)
      : check.largest != null && `${words.measure} ${fixed(check.largest, 2)}`;
  const title = h("h3", {}, words[check.status] ?? `${words.subject} can't be checked for this fit`);
  const parts = [
    h("span", { class: "sign", role: "img", "aria-label": status }, sign),
    h("div", { class: "heading" }, title, h("span", { class: "note evidence" }, evidence)),
  ];
  if (check.status === "failed") {
    const remedies = check.remedies.map((remedy) => smallButton(remedy.label, () => apply(remedy)));
    const look = smallButton("Show me", () => byId(words.plot).scrollIntoView({ block: "center" }));
    const warning = fit.warnings.find(({ code }) => code === check.code);
    parts.push(
      h("p", { class: "note" }, culprits(warning), words.meaning),
      h("div", { class: "row" }, remedies.length ? remedies : look),
    );
  }
  const gaps = check.code === "autocorrelation" && fit.warnings.find(({ code }) => code === "serial_gaps");
  if (gaps && check.status !== "passed") parts.push(h("p", { class: "note evidence" }, gaps.message));
  return h("li", { class: check.status, "data-check": check.code }, parts);
}

function culprits({ code, rows, columns }) {
  const listed = (items) => items.slice(0, 6).join(", ") + (items.length > 6 ? " and others" : "");
  if (code === "collinearity") return `These overlap: ${listed(columns)}. `;
  return (
    rows &&
    `See row${rows.length > 1 ? "s" : ""} ${listed(rows.map((row) => row + 1))}, counting from the first row of data. `
  );
}
