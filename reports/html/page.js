"use strict";
const filter = document.getElementById("filter");
const causes = Array.from(document.querySelectorAll(".cause"), (element) => ({
  element,
  text: element.textContent.toLowerCase(),
}));

// A cause stays if it holds every word.
function applyFilter() {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  let shown = 0;
  for (const { element, text } of causes) {
    element.hidden = !words.every((word) => text.includes(word));
    shown += !element.hidden;
  }
  document.getElementById("matches").value = words.length ? `${shown} of ${causes.length}` : "";
}

// A link to #FINGERPRINT opens that cause.
function openLinkedCause() {
  const cause = document.getElementById(location.hash.slice(1));
  if (cause) cause.open = true;
}

if (filter) {
  filter.addEventListener("input", applyFilter);
  addEventListener("hashchange", openLinkedCause);
  applyFilter();
  openLinkedCause();
}
