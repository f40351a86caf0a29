// Shows the warning that stands above a table of results, once those are too old to go by.
for (const warning of document.querySelectorAll("[data-expires]")) {
  warning.hidden = Date.now() <= Date.parse(warning.dataset.expires);
}
