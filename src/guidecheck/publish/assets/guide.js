// Runs once a page, also after Material's instant navigation. What a reader types is only ever set as text.
(() => {
  const banner = document.querySelector(".gc-banner");
  if (!banner || banner.dataset.ready) return;
  banner.dataset.ready = "yes";
  const page = banner.parentElement;
  const table = new Map(Object.entries(JSON.parse(banner.dataset.placeholders)));
  const keys = [...table.keys()].sort((a, b) => b.length - a.length);
  const pattern = new RegExp(keys.map((key) => key.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|") || "(?!)", "g");
  const inputs = new Map([...banner.querySelectorAll("input")].map((input) => [input.name, input]));

  // A guide that is no longer rebuilt must not say "verified" for ever.
  function age() {
    for (const line of banner.querySelectorAll("[data-stale-at]")) {
      if (Date.now() > Date.parse(line.dataset.staleAt)) line.replaceWith(line.querySelector("template").content);
    }
  }

  function valueOf(key) {
    const parts = table.get(key).map((part, n) => (n % 2 ? inputs.get(part).value.trim() : part));
    return parts.some((part, n) => n % 2 && !part) ? key : parts.join("");
  }

  const filled = (text) => text.replace(pattern, valueOf);

  // The highlighter splits a placeholder over several elements, so it is sought in the text of them all.
  function wrapPlaceholders(element) {
    for (const match of [...element.textContent.matchAll(pattern)].reverse()) {
      const range = document.createRange();
      const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
      const end = match.index + match[0].length;
      for (let at = 0; at < end && walker.nextNode(); at += walker.currentNode.length) {
        if (at <= match.index) range.setStart(walker.currentNode, Math.min(match.index - at, walker.currentNode.length));
        range.setEnd(walker.currentNode, Math.min(end - at, walker.currentNode.length));
      }
      const blank = document.createElement("span");
      blank.className = "gc-blank";
      blank.textContent = blank.dataset.key = match[0];
      range.deleteContents();
      range.insertNode(blank);
    }
  }

  function fill() {
    for (const blank of page.querySelectorAll(".gc-blank")) blank.textContent = valueOf(blank.dataset.key);
    // Material's copy button takes data-copy in place of the block's text.
    for (const block of page.querySelectorAll("[data-commands]")) block.dataset.copy = filled(block.dataset.commands);
  }

  function download({ name, text }) {
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([filled(text)], { type: "application/octet-stream" }));
    link.download = filled(name);
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  }

  function addCopyButtons() {
    const themeCopies = document.getElementById("__config")?.textContent.includes("content.code.copy");
    if (themeCopies || !navigator.clipboard) return;
    for (const block of page.querySelectorAll("[data-block]:has(code)")) addCopyButton(block);
  }

  function addCopyButton(block) {
    const button = document.createElement("button");
    button.className = "gc-button";
    button.textContent = "Copy";
    button.onclick = () => navigator.clipboard.writeText(block.dataset.copy ?? block.querySelector("code").textContent.trimEnd());
    if (!block.querySelector(".gc-marks")) block.insertAdjacentHTML("beforeend", '<aside class="gc-marks"></aside>');
    block.querySelector(".gc-marks").prepend(button);
  }

  // A browser may forbid storage. The fields then work for this page alone.
  function stored(use) {
    try {
      return use(localStorage);
    } catch {
      return null;
    }
  }

  for (const element of page.querySelectorAll("code, .filename")) {
    // Alone in a sentence it is being spoken of, as in "replace <USER> with your name".
    const isMention = !element.closest("pre") && table.has(element.textContent);
    if (!isMention && !element.closest(".gc-marks, .gc-banner")) wrapPlaceholders(element);
  }
  for (const [name, input] of inputs) {
    input.value = stored((storage) => storage.getItem(`guidecheck.${name}`)) ?? "";
    input.oninput = () => {
      stored((storage) => storage.setItem(`guidecheck.${name}`, input.value));
      fill();
    };
  }
  for (const button of page.querySelectorAll(".gc-download")) button.onclick = () => download(button.dataset);
  // The theme's settings come after the page's content.
  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", addCopyButtons);
  else addCopyButtons();
  for (const control of page.querySelectorAll(".gc-fields, .gc-download")) control.hidden = false;
  fill();
  age();
  document.addEventListener("visibilitychange", age);
})();
