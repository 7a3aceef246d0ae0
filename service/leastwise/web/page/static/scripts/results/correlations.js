// The correlations among a file's numbers, and the scatter of the pair that is picked.

import { Channel } from "../api.js";
import { isNumeric } from "../choice.js";
import { byId, fill } from "../dom.js";
import { count, fixed, pStatement } from "../format.js";
import { drawHeatMap } from "./heat-map.js";
import { drawLine, sampling } from "./plots.js";
import { problemBox } from "../problems.js";

const MOST_COLUMNS = 24;
const [matrices, pairs] = [new Channel(), new Channel()];

export function clearCorrelations() {
  matrices.abandon();
  pairs.abandon();
  byId("correlations").hidden = true;
}

/** Correlate the numeric columns, or in a wide file the `favoured` names and then the first. `then` gets any reply. */
export function showCorrelations(source, favoured, then = () => {}) {
  const numeric = source.columns.filter(isNumeric);
  const rank = (column) => (favoured.includes(column.name) ? 0 : 1);
  const kept = new Set([...numeric].sort((a, b) => rank(a) - rank(b)).slice(0, MOST_COLUMNS));
  const columns = numeric.filter((column) => kept.has(column));
  const names = columns.map(({ name }) => name);
  if (names.length < 2 || source.correlated === JSON.stringify(names)) return then();
  source.correlated = JSON.stringify(names);
  pairs.abandon();

  const settle = (problem) => {
    byId("correlations").hidden = false;
    byId("correlations-body").hidden = Boolean(problem);
    if (problem) source.correlated = null;
    fill(
      byId("correlations-problem"),
      problem && problemBox(problem, { retry: () => showCorrelations(source, favoured) }),
    );
  };
  const onReply = (reply) => {
    settle();
    const limited =
      numeric.length > names.length &&
      `These are ${names.length} of the ${count(numeric.length, "numeric column")}, with the model's among them. `;
    fill(byId("heat-map-note"), limited, "Pick a cell to see that pair.");
    then(reply);
    const pick = (row, column) => showPair(source, reply, columns, row, column);
    drawHeatMap(reply, Math.max(0, names.indexOf(favoured[0])), pick);
  };
  const request = {
    route: "correlation",
    file: source.file,
    options: { ...source.reading, columns: names },
    label: "Correlating",
  };
  matrices.call(request, onReply, (problem) => {
    settle(problem);
    then();
  });
}

function showPair(source, matrix, columns, row, column) {
  const [y, x] = [columns[row], columns[column]];
  const [r, low, high, p, n] = ["correlation", "conf_low", "conf_high", "p_values", "n_samples"].map(
    (name) => matrix[name][row][column],
  );
  const settle = (problem) => {
    byId("pair").removeAttribute("aria-busy");
    byId("pair-frame").hidden = Boolean(problem);
    fill(byId("pair-title"), `${y.name} against ${x.name}`);
    fill(
      byId("pair-problem"),
      problem && problemBox(problem, { retry: () => showPair(source, matrix, columns, row, column) }),
    );
    const facts = [
      `r = ${fixed(r, 3)}`,
      low != null && `95% interval ${fixed(low, 3)} to ${fixed(high, 3)}`,
      p != null && pStatement(p),
      count(n, "row"),
    ];
    fill(byId("pair-note"), `${facts.filter(Boolean).join(" · ")}. `);
  };
  const onReply = (reply) => {
    settle();
    byId("pair-note").append(sampling(reply.points) || "");
    drawLine("pair-plot", reply);
  };
  byId("pair").hidden = false;
  byId("pair").setAttribute("aria-busy", "true");
  const options = { ...source.reading, formula: `${y.in_formula} ~ ${x.in_formula}` };
  pairs.call({ route: "plot", file: source.file, options, label: "Drawing the pair" }, onReply, settle);
}
