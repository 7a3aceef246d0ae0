// What each plot of a fit shows. Every number comes from /plot.

import { scatter } from "./charts.js";
import { byId, fill } from "../dom.js";
import { count, level } from "../format.js";

function ends(values) {
  const known = values.filter((value) => value != null);
  return known.length ? [Math.min(...known), Math.max(...known)] : [];
}

const diagonal = (values, label) => ({ label, x: ends(values), y: ends(values), dashed: true });
const zero = (values) => ({ x: ends(values), y: [0, 0], dashed: true });

export function showPlots(reply) {
  const { fit, line, points } = reply;
  const [target] = fit.targets;
  const fitted = { title: `Fitted ${target}`, values: points.fitted };
  const studentized = { title: "Studentized residual", values: points.studentized_residuals };
  fill(byId("fit-plot-title"), line ? `${target} against ${line.column}` : "Actual against fitted");
  if (line) {
    drawLine("fit-plot", reply);
  } else {
    const actual = { title: `Actual ${target}`, values: points.actual };
    scatter("fit-plot", {
      points,
      x: fitted,
      y: actual,
      lines: [diagonal(points.fitted, "A perfect prediction")],
      legend: true,
    });
  }
  scatter("residual-plot", {
    points,
    x: fitted,
    y: { title: "Residual", values: points.residuals },
    lines: [zero(points.fitted)],
  });
  const normal = { title: "Normal quantile", values: points.normal_quantiles };
  scatter("quantile-plot", { points, x: normal, y: studentized, lines: [diagonal(normal.values)] });
  scatter("leverage-plot", {
    points,
    x: { title: "Leverage", values: points.leverage },
    y: studentized,
    lines: [zero(points.leverage)],
  });

  const lacking = studentized.values.filter((value) => value == null).length;
  const guide = line
    ? "The true line may lie in the inner band. New rows should fall in the outer one. "
    : "The nearer a row is to the line, the better the model predicts it. ";
  fill(byId("fit-plot-note"), guide, sampling(points));
  fill(
    byId("residuals-note"),
    sampling(points),
    lacking && ` The last two plots leave out ${count(lacking, "row")} with no studentized residual.`,
  );
}

/** The scatter along a model's only input, with the fitted line and its bands. */
export function drawLine(id, { fit, line, points }) {
  const confidence = level(fit.confidence);
  scatter(id, {
    points,
    x: { title: line.column, values: points.x, unit: line.unit },
    y: { title: fit.targets[0], values: points.actual },
    lines: [{ label: "Fit", x: line.x, y: line.fitted }],
    bands: [
      {
        label: `${confidence} for the mean`,
        x: line.x,
        low: line.confidence_low,
        high: line.confidence_high,
        opacity: 0.26,
      },
      {
        label: `${confidence} for a new row`,
        x: line.x,
        low: line.prediction_low,
        high: line.prediction_high,
        opacity: 0.1,
      },
    ],
    legend: true,
  });
}

export const sampling = ({ rows, n_rows: total }) =>
  rows.length < total &&
  `A sample of ${rows.length.toLocaleString("en-US")} of the ${count(total, "row")} is drawn, with the outliers kept. The fit uses them all.`;
