// The three ways to bring a file: choose it, drop it, or take the example.

import { byId, fill, h } from "./dom.js";

export const EXAMPLE = { address: "page/salaries.csv", name: "salaries.csv" };

/** `open(file, isExample)` is called for each. */
export function onFile(open) {
  const picker = byId("file");
  for (const button of document.querySelectorAll("[data-choose]"))
    button.addEventListener("click", () => picker.click());
  picker.addEventListener("change", () => {
    const [file] = picker.files;
    // Or else choosing the same file again, once it is mended, would be no change.
    picker.value = "";
    if (file) open(file, false);
  });

  const dragging = (active) => (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", active);
    if (event.type === "drop" && event.dataTransfer.files.length) open(event.dataTransfer.files[0], false);
  };
  addEventListener("dragover", dragging(true));
  addEventListener("dragleave", dragging(false));
  addEventListener("drop", dragging(false));

  byId("example").addEventListener("click", async () => {
    const reply = await fetch(EXAMPLE.address).catch(() => null);
    if (reply?.ok) open(new File([await reply.blob()], EXAMPLE.name), true);
    else
      fill(
        byId("welcome-problem"),
        h("p", { class: "problem" }, "The service did not answer. Check that it is running."),
      );
  });
}
