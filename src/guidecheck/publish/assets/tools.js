// The reader's tools: fields, copying and downloads. It runs again after instant navigation.
// What a reader types is only ever set as text.
(() => {
  // Scripts and styles count as a page's text, for a tool that copies that.
  document.currentScript?.remove();
  const banner = document.querySelector(".gc-banner");
  if (!banner || banner.dataset.ready) return;
  banner.dataset.ready = "yes";
  const page = banner.parentElement;
  page.after(...page.querySelectorAll("style[data-guidecheck]"));
  window.guidecheckTools?.abort();
  const { signal } = (window.guidecheckTools = new AbortController());
  const table = new Map(Object.entries(JSON.parse(banner.dataset.placeholders ?? "{}")));
  const keys = [...table.keys()].sort((a, b) => b.length - a.length);
  const pattern = new RegExp(keys.map((key) => key.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|") || "(?!)", "g");
  const labels = new Map(JSON.parse(banner.dataset.fields ?? "[]"));
  const inputs = new Map();

  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

  const typed = (field) => inputs.get(field).value.trim();
  const emptyFields = (key) => table.get(key).filter((part, n) => n % 2 && !typed(part));
  const isEmpty = (key) => emptyFields(key).length > 0;
  const valueOf = (key) => (isEmpty(key) ? key : table.get(key).map((part, n) => (n % 2 ? typed(part) : part)).join(""));
  const filled = (text) => text.replace(pattern, valueOf);

  // The highlighter splits a placeholder over several elements, so it is sought in the text of them all.
  function wrapPlaceholders(element) {
    const matches = [...element.textContent.matchAll(pattern)].reverse();
    if (matches.length && !element.closest("pre")) element.dataset.written = element.textContent;
    for (const match of matches) {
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

  function addFields() {
    const fields = banner.appendChild(make("div", { className: "gc-fields" }));
    for (const [name, textContent] of labels) {
      const input = make("input", { name, autocomplete: "off", autocapitalize: "none", spellcheck: false });
      input.oninput = () => {
        stored((storage) => storage.setItem(`guidecheck.${name}`, input.value));
        fill();
      };
      inputs.set(name, input);
      fields.appendChild(make("label", { textContent })).append(input);
    }
    fields.append(make("small", { textContent: "This fills in the commands below, and stays in your browser." }));
  }

  function restore() {
    for (const [name, input] of inputs) {
      input.value = stored((storage) => storage.getItem(`guidecheck.${name}`) ?? "") ?? input.value;
    }
    fill();
  }

  function addButton(block, properties) {
    const marks = block.querySelector(".gc-marks") ?? block.appendChild(make("aside", { className: "gc-marks" }));
    if (!marks.querySelector(".gc-buttons")) marks.prepend(make("div", { className: "gc-buttons" }));
    return marks.querySelector(".gc-buttons").appendChild(make("button", { className: "gc-button", ...properties }));
  }

  function addDownload(block, [name, text, blanks]) {
    const button = addButton(block, { textContent: `Download ${name}` });
    wrapPlaceholders(button);
    button.onclick = () => {
      const href = URL.createObjectURL(new Blob([filled(text)], { type: "application/octet-stream" }));
      make("a", { href, download: filled(name) }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60000);
      block.querySelector(".gc-warning")?.remove();
      const textContent = warning(name, text, blanks);
      if (textContent) button.parentElement.after(make("div", { className: "gc-warning gc-doubt", role: "alert", textContent }));
    };
  }

  // Says which placeholders a downloaded file still has. `blanks` may name some that have no field.
  function warning(name, text, blanks) {
    const empty = [...new Set(`${name}\n${text}`.match(pattern))].filter(isEmpty);
    const left = [...new Set([...empty, ...blanks.filter((each) => text.replace(pattern, "\n").includes(each))])];
    const needed = new Set(empty.flatMap(emptyFields).map((field) => `“${labels.get(field)}”`));
    const cure =
      left.length > empty.length
        ? "Edit the file before you use it."
        : `Fill in ${[...needed].join(" and ")} at the top of the page and download it again, or edit the file.`;
    return left.length ? `${filled(name)} still has ${left.join(", ")} in it. ${cure}` : "";
  }

  function addCopyButtons() {
    const themeCopies = document.getElementById("__config")?.textContent.includes("content.code.copy");
    if (themeCopies || !navigator.clipboard) return;
    for (const block of page.querySelectorAll("[data-block]:has(code)")) {
      const copy = () => navigator.clipboard.writeText(block.dataset.copy ?? block.querySelector("code").textContent.trimEnd());
      addButton(block, { textContent: "Copy", onclick: copy });
    }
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
  if (labels.size) addFields();
  for (const block of page.querySelectorAll("[data-files]")) {
    for (const file of JSON.parse(block.dataset.files)) addDownload(block, file);
  }
  // The theme's settings come after the page's content.
  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", addCopyButtons);
  else addCopyButtons();
  restore();
  // Another tab may change a value, also while this page lies in the browser's history.
  for (const event of ["storage", "pageshow"]) addEventListener(event, restore, { signal });
})();
