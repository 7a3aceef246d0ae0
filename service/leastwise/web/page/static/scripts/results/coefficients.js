// The table of coefficients, with each interval drawn beside its numbers.

import { byId, fill, h } from "../dom.js";
import { fixed, interval, level, number, pValue } from "../format.js";

export function showCoefficients({ fit, standardized }) {
  const ends = [0, ...standardized.low, ...standardized.high, ...fit.standardized_coefficients].filter(
    (end) => end != null,
  );
  const [left, right] = [Math.min(...ends), Math.max(...ends)];
  const at = (value) => `${(100 * (value - left)) / (right - left || 1)}%`;

  function bar(place) {
    const centre = fit.standardized_coefficients[place];
    if (centre == null) return h("div", { class: "track", "--zero": at(0) });
    const [low, high] = [standardized.low[place] ?? centre, standardized.high[place] ?? centre];
    const text = `${number(centre)} standard deviations (${interval(standardized.low[place], standardized.high[place])})`;
    const clear = standardized.low[place] != null && (low > 0 || high < 0);
    const places = { "--zero": at(0), "--low": at(low), "--high": at(high), "--centre": at(centre) };
    const attributes = {
      class: clear ? "track clear" : "track",
      role: "img",
      "aria-label": text,
      title: text,
      ...places,
    };
    return h("div", attributes, h("span", { class: "range" }), h("span", { class: "dot" }));
  }

  const columns = [
    ["Estimate", "estimate", (place) => number(fit.coefficients[place], fit.std_errors[place])],
    [`${level(fit.confidence)} interval`, "interval", (place) => interval(fit.conf_low[place], fit.conf_high[place])],
    ["Relative effect", "effect", bar],
    ["Std. error", "detail", (place) => number(fit.std_errors[place])],
    ["t", "detail", (place) => fixed(fit.t_values[place], 2)],
    ["p-value", null, (place) => pValue(fit.p_values[place])],
  ];
  const head = h(
    "tr",
    {},
    h("th", { scope: "col" }, "Term"),
    columns.map(([name, kind]) => h("th", { scope: "col", class: kind }, name)),
  );
  const rows = fit.terms.map((term, place) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, term),
      columns.map(([, kind, cell]) => h("td", { class: kind }, cell(place))),
    ),
  );
  fill(byId("coefficients"), h("thead", {}, head), h("tbody", {}, rows));
  fill(
    byId("coefficients-note"),
    `An estimate is the change in ${fit.targets[0]} for one unit of its term, with the others held still. `,
    "A category's level is compared with the level that is not listed. ",
    "The bars show the intervals in standard deviations, so they compare. One that crosses the dashed line may be no effect.",
  );
}
