// One bar for all the work in flight. It shows the oldest.

import { byId, fill } from "./dom.js";

const tasks = new Set();

function show() {
  const [task] = tasks;
  byId("progress").hidden = !task;
  if (!task) return;
  const sending = task.sent < 1;
  fill(byId("progress-label"), sending ? `Sending, ${Math.floor(task.sent * 100)}%` : `${task.label}…`);
  if (sending) byId("progress-bar").value = task.sent;
  else byId("progress-bar").removeAttribute("value");
}

/** Show `label` until `end`. `report` takes the share of the request that has been sent. */
export function track(label, cancel) {
  const task = { label, cancel, sent: 0 };
  tasks.add(task);
  show();
  return {
    report(sent) {
      task.sent = sent;
      show();
    },
    end() {
      tasks.delete(task);
      show();
    },
  };
}

byId("cancel").addEventListener("click", () => tasks.forEach((task) => task.cancel()));
