// The API key. It lives in this module alone: not in storage, an address or the curl command.

import { byId, fill, onSubmit } from "./dom.js";

const dialog = byId("key-dialog");
let key = "";
let asking = null;

export const authorization = () => key && `Bearer ${key}`;

/** Resolves to whether a key was given. Calls that are refused together share one question. */
export function askForKey() {
  asking ??= new Promise((resolve) => {
    fill(byId("key-problem"), key && "The service does not know that key. Try again.");
    key = "";
    dialog.onclose = () => {
      asking = null;
      byId("key-form").reset();
      resolve(key !== "");
    };
    dialog.showModal();
  });
  return asking;
}

onSubmit(byId("key-form"), () => {
  key = byId("key").value.trim();
  dialog.close();
});
byId("key-cancel").addEventListener("click", () => dialog.close());
