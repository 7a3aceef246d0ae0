// Downloading the model, and copying the command.

import { curlOf } from "./curl.js";
import { byId, fill, h } from "../dom.js";
import { authorization } from "../key.js";

export function showTakeaway(source, options, fit) {
  fill(byId("curl"), curlOf(source, options, Boolean(authorization())));
  fill(byId("copied"));
  fill(
    byId("curl-note"),
    !source.isExample && "Run it in the folder that holds your file. ",
    authorization() && "Put your key in LEASTWISE_API_KEY first.",
  );
  byId("download").onclick = () => {
    const href = URL.createObjectURL(new Blob([JSON.stringify(fit.model)], { type: "application/json" }));
    h("a", { href, download: `${source.file.name.replace(/\.[^.]*$/, "")}.model.json` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
}

byId("copy").addEventListener("click", async () => {
  try {
    await navigator.clipboard.writeText(byId("curl").textContent);
    fill(byId("copied"), "Copied");
  } catch {
    // Browsers keep the clipboard from a page that came over plain HTTP from another machine.
    getSelection().selectAllChildren(byId("curl"));
    fill(byId("copied"), document.execCommand("copy") ? "Copied" : "Selected. Press Ctrl+C to copy it.");
  }
});
