// From a file to its first fit. The page computes no statistics: it sends the file with each question, and draws the reply.

import { Channel } from "./api.js";
import { firstChoice, formulaOf, likelyTarget } from "./choice.js";
import { showColumns } from "./chooser.js";
import { clearCorrelations, showCorrelations } from "./results/correlations.js";
import { byId, fill, h } from "./dom.js";
import { onFile } from "./files.js";
import { clearFit, startFitting } from "./fitting.js";
import { count } from "./format.js";
import { problemBox } from "./problems.js";
import { onReadAgain, readingOptions, resetReading, showReading } from "./reading.js";

const NO_NUMBERS = {
  loc: [],
  detail: "No column holds numbers that vary, so there is nothing to explain. Check `separator` and `header_row`.",
};
const channel = new Channel();
let opened;

function open(file, isExample) {
  opened = { file, isExample };
  byId("welcome").hidden = true;
  byId("workspace").hidden = false;
  fill(byId("file-name"), file.name, isExample && h("span", { class: "note" }, " synthetic")).focus();
  resetReading();
  read();
}

/** `formula` is kept from the last reading of the same file, if the columns have kept their names. */
function read(formula) {
  const [reading, before] = [readingOptions(), opened.names];
  clearFit();
  clearCorrelations();
  byId("chooser").hidden = byId("analysis").hidden = true;
  fill(byId("file-facts"), "Reading…");
  fill(byId("file-problem"));

  const onReply = ({ n_rows: rows, columns, reading: found }) => {
    opened.names = JSON.stringify(columns.map((column) => column.name));
    fill(byId("file-facts"), `${count(rows, "row")}, ${count(columns.length, "column")}`);
    showReading(found);
    begin({ ...opened, reading, columns }, opened.names === before && formula);
  };
  const onProblem = (problem) => {
    fill(byId("file-facts"));
    fill(byId("file-problem"), problemBox(problem, { retry: () => read(formula) }));
  };
  channel.call(
    { route: "columns", file: opened.file, options: reading, label: "Reading the file" },
    onReply,
    onProblem,
  );
}

function begin(source, formula) {
  const { columns } = source;
  const target = likelyTarget(columns);
  const offer = (choice) => {
    byId("chooser").hidden = false;
    byId("analysis").hidden = !choice;
    showColumns(columns, choice);
  };
  if (!target) {
    if (!columns.some((column) => column.error)) fill(byId("file-problem"), problemBox(NO_NUMBERS));
    return offer(null);
  }
  showCorrelations(source, [target.name], (correlations) => {
    const choice = firstChoice(target, source.isExample ? columns.slice(0, 1) : columns, correlations);
    offer(choice);
    opened.isFitted = true;
    startFitting(source, formula || formulaOf(choice));
  });
}

onFile(open);
onReadAgain(() => read(opened.isFitted && byId("formula").value));
