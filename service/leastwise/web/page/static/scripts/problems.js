// An error, with the buttons that mend it.

import { h, smallButton } from "./dom.js";
import { mendsOf } from "./reading.js";

const PASSING = ["cancelled", "overloaded", "unauthorized", "unreachable", "upload_timeout"];

/** `retry` is offered where the same request may yet succeed. */
export function problemBox(problem, { retry, text = problem.detail, excerpt, buttons = [] } = {}) {
  const again = retry && PASSING.includes(problem.code) ? [smallButton("Try again", retry)] : [];
  const all = [...buttons, ...mendsOf(problem), ...again];
  return h(
    "div",
    { class: "problem" },
    h("p", {}, withCode(text)),
    excerpt,
    all.length && h("div", { class: "row" }, all),
  );
}

/** The service writes an option's name in backticks. */
export const withCode = (text) =>
  text.split(/`([a-z_]+)`/).map((part, place) => (place % 2 ? h("code", {}, part) : part));
