// A choice of target and terms, in the shape of the `formula` that /plot returns. Only the service parses formulas.

const partOf = (column) => ({ text: column.in_formula, columns: [column.name] });

export const isNumeric = (column) => column.kind === "number" && column.n_distinct > 1;

export const formulaOf = ({ target, terms, intercept }) =>
  `${target.text} ~ ${[...(intercept || !terms.length ? [] : ["0"]), ...terms.map((term) => term.text)].join(" + ") || "1"}`;

export const uses = (choice, name) => choice.terms.some((term) => term.columns.includes(name));

export const without = (choice, name) => ({
  ...choice,
  terms: choice.terms.filter((term) => !term.columns.includes(name)),
});

export function withPredictors(choice, columns) {
  const added = columns.filter(({ name }) => !uses(choice, name) && !choice.target.columns.includes(name));
  return { ...choice, terms: [...choice.terms, ...added.map(partOf)] };
}

export const withTarget = (choice, column) => ({ ...without(choice, column.name), target: partOf(column) });

/** Tables tend to end with their outcome. A code there has few values, and a year or an identifier says what it is. */
export function likelyTarget(columns) {
  const numeric = columns.filter(isNumeric);
  return numeric.findLast((column) => column.n_distinct > 5 && !/^(year|id)$/i.test(column.name)) ?? numeric.at(-1);
}

/** A first model to look at: the target on the column that goes with it most closely. */
export function firstChoice(target, columns, correlations) {
  const row = correlations?.correlation[correlations.columns.indexOf(target.name)] ?? [];
  const strength = ({ name }) => Math.abs(row[correlations?.columns.indexOf(name)] ?? 0);
  const others = columns.filter((column) => column !== target && column.n_distinct > 1);
  const suitable = others.filter((column) => column.kind !== "category" || column.levels.length === column.n_distinct);
  const best = suitable.sort((a, b) => strength(b) - strength(a)).slice(0, 1);
  return withPredictors({ target: partOf(target), terms: [], intercept: true }, best);
}
