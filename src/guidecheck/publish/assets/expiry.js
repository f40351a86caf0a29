// Shows the warning that stands above a table of results, once those are too old to go by.
document.currentScript?.remove();
for (const place of document.querySelectorAll("[data-expires]")) {
  if (Date.now() > Date.parse(place.dataset.expires)) place.innerHTML = place.dataset.then;
}
