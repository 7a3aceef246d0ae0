// Calls to the service. Addresses are relative, so the page works under any path that a proxy gives it.

import { authorization, askForKey } from "./key.js";
import { track } from "./progress.js";

/** An error in the service's own form: `code`, `detail`, and perhaps `loc` and `columns`. */
export class Problem extends Error {
  constructor(fields) {
    super(fields.detail);
    Object.assign(this, { loc: [], columns: [] }, fields);
  }
}

const SUPERSEDED = Symbol("superseded");

/** A line of work in which only the latest call counts, so a slow reply never overwrites a newer one. */
export class Channel {
  #controller = new AbortController();

  /** Drop the call in flight. Neither of its callbacks runs. */
  abandon() {
    this.#controller.abort(SUPERSEDED);
  }

  /** `options` go as JSON, beside `file` if there is one. `label` names the work while it is waited for. */
  async call({ route, options, file, label }, onReply, onProblem) {
    this.abandon();
    const controller = (this.#controller = new AbortController());
    const stop = () => controller.abort(new Problem({ code: "cancelled", detail: "You cancelled this." }));
    const progress = track(label, stop);
    const send = (to, body) => withKey(() => post(to, body, controller.signal, progress.report));
    const outcome = await (file ? upload(send, route, options, file) : send(route, JSON.stringify(options))).then(
      (reply) => () => onReply(reply),
      (problem) => () => onProblem(problem),
    );
    progress.end();
    if (controller.signal.reason !== SUPERSEDED) outcome();
  }
}

let admitted = false;

async function upload(send, route, options, file) {
  // A few bytes find out whether a key is needed, before a large file is sent in vain.
  admitted ||= Boolean(await send("columns", JSON.stringify({ data: { x: [0] } })));
  const form = new FormData();
  form.append("options", JSON.stringify(options));
  // Without the browser's guess at its type, so that its name decides, as it does for curl.
  form.append("file", file.slice(0, file.size, "application/octet-stream"), file.name);
  return send(route, form);
}

async function withKey(attempt) {
  for (;;) {
    try {
      return await attempt();
    } catch (problem) {
      if (problem.code !== "unauthorized") throw problem;
      if (!(await askForKey())) throw new Problem({ code: "unauthorized", detail: "This service needs a key." });
    }
  }
}

// Unlike fetch, XMLHttpRequest reports how much has been sent.
function post(route, body, signal, onProgress) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const request = new XMLHttpRequest();
    request.open("POST", route);
    request.responseType = "json";
    if (typeof body === "string") request.setRequestHeader("Content-Type", "application/json");
    if (authorization()) request.setRequestHeader("Authorization", authorization());
    request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onload = () => {
      const { status, response } = request;
      const foreign = { code: "unreachable", detail: `The reply (status ${status}) did not come from Leastwise.` };
      if (status === 200 && response) resolve(response);
      else reject(new Problem(response?.detail ? response : foreign));
    };
    request.onerror = () => {
      const detail = "The service did not answer. Check that it is running. If your file has changed, choose it again.";
      reject(new Problem({ code: "unreachable", detail }));
    };
    request.onabort = () => reject(signal.reason);
    signal.addEventListener("abort", () => request.abort());
    request.send(body);
  });
}
