// Keeps the marks true as they age, labels the tabs, and leads to a step. It runs again after instant navigation.
(() => {
  document.currentScript?.remove();
  const banner = document.querySelector(".gc-banner");
  if (!banner) return;
  const page = banner.parentElement;
  window.guidecheckMarks?.abort();
  const { signal } = (window.guidecheckMarks = new AbortController());
  const listen = (target, event, act) => target.addEventListener(event, act, { signal });

  // A guide that is no longer rebuilt must not vouch for its pages for ever.
  function age() {
    for (const line of banner.querySelectorAll("[data-stale-at]")) {
      const { staleAt, site, then } = line.dataset;
      if (Date.now() <= Date.parse(staleAt)) continue;
      if (then) {
        line.outerHTML = then;
        continue;
      }
      for (const each of page.querySelectorAll(`[data-site="${CSS.escape(site)}"]:is(.gc-standing, .gc-marks > *)`)) each.remove();
      for (const group of banner.querySelectorAll(".gc-group:not(:has([data-site]))")) group.remove();
      labelTabs();
    }
  }

  // Returns the radio button of each tab around an element, outermost first, in both styles of pymdownx.tabbed.
  function tabsAround(element) {
    const panel = element.closest(".tabbed-block, .tabbed-set > label + .tabbed-content");
    if (!panel) return [];
    const set = panel.closest(".tabbed-set");
    const panels = [...panel.parentElement.children].filter((each) => each.className === panel.className);
    return [...tabsAround(set), radios(set)[panels.indexOf(panel)]];
  }

  const radios = (set) => [...set.querySelectorAll(":scope > input")];

  // The mark of a command in the text stands in the banner, away from the command.
  function subjectOf(mark) {
    if (!mark.dataset.inline) return mark;
    const { code, tabs } = JSON.parse(mark.dataset.inline);
    const isIt = (each) =>
      !each.closest("pre, .gc-banner, .gc-marks") &&
      (each.dataset.written ?? each.textContent).includes(code) &&
      `${tabsAround(each).map((tab) => radios(tab.parentElement).indexOf(tab))}` === `${tabs}`;
    return [...page.querySelectorAll("code")].find(isIt) ?? mark;
  }

  // The style sheet shows the note. Material links tabs by their labels' text, which must therefore stay as it is.
  function labelTabs() {
    const outcomes = new Map([...page.querySelectorAll(".tabbed-set > input")].map((tab) => [tab, new Set()]));
    for (const mark of page.querySelectorAll(".gc-marks > [data-outcome]")) {
      for (const tab of tabsAround(subjectOf(mark))) outcomes.get(tab)?.add(mark.dataset.outcome);
    }
    for (const [tab, seen] of outcomes) {
      const note = seen.has("failed") ? "failed" : seen.has("unrun") && !seen.has("run") ? "not run" : "";
      for (const label of tab.labels) note ? (label.dataset.gcNote = note) : delete label.dataset.gcNote;
    }
  }

  const titleOf = (tab) => tab.labels[0]?.textContent.trim();

  function unfold(element) {
    for (let fold = element; (fold = fold.parentElement.closest("details")); ) fold.open = true;
    // Last, since a theme that links tabs may have closed an outer one for an inner one of the same title.
    for (const tab of tabsAround(element)) tab.checked = true;
  }

  // Without a click, so that the theme does not take it for the reader's choice, and still restores an earlier one.
  function showFirstFailure() {
    const mark = page.querySelector('.gc-marks > [data-outcome="failed"]');
    if (!mark) return;
    const titles = tabsAround(subjectOf(mark)).map(titleOf);
    for (const tab of page.querySelectorAll(".tabbed-set > input")) if (titles.includes(titleOf(tab))) tab.checked = true;
    unfold(subjectOf(mark));
  }

  // Returns the height of the window that the theme's bars cover, once the page has scrolled.
  function covered() {
    const isBar = (each) => {
      const { position, top } = getComputedStyle(each);
      return ["fixed", "sticky"].includes(position) && parseFloat(top) <= 0 && each.offsetHeight < innerHeight / 2;
    };
    const bars = [...document.querySelectorAll("header, nav, .navbar")].filter(isBar);
    return Math.max(0, ...bars.map((each) => each.offsetHeight));
  }

  // The block's top goes just below the bars. A long block gives way to the cure, but keeps its last lines in view.
  function goTo(hash) {
    const id = new URLSearchParams(`id=${hash.slice(1).replace(/[&+]/g, encodeURIComponent)}`).get("id");
    const mark = page.querySelector(`.gc-result[id="${CSS.escape(id)}"]`);
    if (!mark) return;
    for (const tab of tabsAround(subjectOf(mark))) if (!tab.checked) tab.click();
    unfold(subjectOf(mark));
    unfold(mark);
    const top = mark.getBoundingClientRect().top;
    const above = top - (mark.closest("[data-block]") ?? mark).getBoundingClientRect().top;
    const last = [...mark.querySelectorAll("dd:not(.gc-detail)")].pop() ?? mark;
    const bars = covered() + 16;
    const room = innerHeight - bars - (last.getBoundingClientRect().bottom - top) - 16;
    const padding = parseFloat(getComputedStyle(document.documentElement).scrollPaddingTop) || 0;
    // As a margin, so that the browser and the theme, which scroll to the mark too, end up in the same place.
    mark.style.setProperty("--gc-above", `${bars + Math.min(above, Math.max(room, 80)) - padding}px`);
    mark.scrollIntoView({ behavior: "instant" });
    mark.tabIndex = -1;
    mark.focus({ preventScroll: true });
  }

  labelTabs();
  age();
  if (!location.hash) showFirstFailure();
  // After the theme has restored the reader's tabs and laid out its bars.
  const { hash } = location;
  const arrive = () => setTimeout(() => goTo(hash));
  if (document.readyState === "loading") listen(document, "DOMContentLoaded", arrive);
  else arrive();
  listen(window, "hashchange", () => goTo(location.hash));
  // The theme is kept out of it: instant navigation would load the page anew, and may then scroll to its top.
  listen(banner, "click", (event) => {
    const link = event.target.closest(".gc-go");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    event.stopPropagation();
    history.pushState(null, "", link.hash);
    goTo(link.hash);
  });
  listen(document, "visibilitychange", age);
  const timer = setInterval(age, 60000);
  signal.onabort = () => clearInterval(timer);
})();
