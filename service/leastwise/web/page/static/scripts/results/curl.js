// The command that repeats a fit, for a POSIX shell.

import { EXAMPLE } from "../files.js";

// Nothing is special between single quotes but the quote itself.
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const addressOf = (path) => quoted(new URL(path, document.baseURI).href);

// Unlike -F, --form-string reads no file when a value begins with @ or <.
const field = (name, value) => `--form-string ${quoted(`${name}=${value}`)}`;

// A terminal acts on a pasted tab or escape, so those travel as JSON, as a list of numbers must.
const isPlain = (value) =>
  Array.isArray(value) ? value.every((item) => typeof item === "string" && isPlain(item)) : !/\p{Cc}/u.test(value);

export function curlOf({ file, isExample }, options, needsKey) {
  const entries = Object.entries(options).filter(([, value]) => value !== undefined);
  const others = entries.filter(([, value]) => !isPlain(value));
  const path = `"./${file.name.replace(/["\\]/g, "\\$&")}"`;
  const lines = [
    `${isExample ? `curl -sS ${addressOf(EXAMPLE.address)} |\n` : ""}curl -sS ${addressOf("fit")}`,
    needsKey && '-H "Authorization: Bearer $LEASTWISE_API_KEY"',
    `-F ${quoted(`file=@${isExample ? `-;filename=${EXAMPLE.name}` : path}`)}`,
    ...entries
      .filter(([, value]) => isPlain(value))
      .flatMap(([name, value]) => [value].flat().map((item) => field(name, item))),
    others.length && field("options", JSON.stringify(Object.fromEntries(others))),
  ];
  return lines.filter(Boolean).join(" \\\n  ");
}
