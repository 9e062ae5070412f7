// Every view works without this. It adds the theme switch, search as you type, evidence in place,
// and the answers of slow checks as they come.
"use strict";

const NO_ANSWER = '<p class="notice">No answer. Is <code>memwiki serve</code> still running?</p>';
const root = document.documentElement;
if (localStorage.theme) root.dataset.theme = localStorage.theme;

// A part is HTML that the server made, with all page text escaped.
async function part(url, signal) {
  try {
    return await (await fetch(url, { signal })).text();
  } catch (error) {
    if (error.name === "AbortError") return null;
    return NO_ANSWER;
  }
}

function switchTheme() {
  const { theme } = root.dataset;
  const isDark = theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = root.dataset.theme = isDark ? "light" : "dark";
}

function setUpSearch(input, list) {
  let request, answered, chosen = -1;
  const options = () => [...list.querySelectorAll("[role=option]")];

  function show(isOpen) {
    list.hidden = !isOpen;
    input.setAttribute("aria-expanded", isOpen);
  }

  function choose(number) {
    const all = options();
    chosen = all.length ? (number + all.length) % all.length : -1;
    all.forEach((option, n) => option.setAttribute("aria-selected", n === chosen));
    input.setAttribute("aria-activedescendant", all[chosen]?.id ?? "");
    all[chosen]?.scrollIntoView({ block: "nearest" });
  }

  async function search() {
    request?.abort();
    request = new AbortController();
    if (!input.value.trim()) return show(false);
    const html = await part(`/search?part&q=${encodeURIComponent(input.value)}`, request.signal);
    if (html === null) return;
    list.innerHTML = html;
    show(document.activeElement === input);
    choose(0);
  }

  input.addEventListener("input", () => (answered = search()));
  input.addEventListener("blur", () => show(false));
  list.addEventListener("mousedown", (event) => event.preventDefault()); // keeps the focus
  input.addEventListener("keydown", async (event) => {
    if (event.isComposing) return;
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      event.preventDefault();
      choose(chosen + (event.key === "ArrowDown" ? 1 : -1));
    } else if (event.key === "Enter") {
      event.preventDefault(); // with Shift, the form would open a new window
      await answered;
      const option = event.shiftKey || list.hidden ? null : options()[chosen];
      location.assign(option?.href ?? `/search?q=${encodeURIComponent(input.value)}`);
      input.blur();
    } else if (event.key === "Escape") {
      input.blur();
    }
  });
  document.addEventListener("keydown", (event) => {
    const isShortcut = event.key === "k" && (event.ctrlKey || event.metaKey);
    if (isShortcut || (event.key === "/" && document.activeElement !== input)) {
      event.preventDefault();
      input.focus();
      input.select();
    }
  });
}

async function toggleEvidence(event) {
  const claim = event.target.closest("article .said");
  const cite = claim?.querySelector(".cite");
  const link = event.target.closest("a");
  const isSelecting = !link && !getSelection().isCollapsed;
  if (!cite || (link && link !== cite) || isSelecting || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  const wasOpen = cite.getAttribute("aria-expanded") === "true";
  cite.setAttribute("aria-expanded", !wasOpen);
  if (wasOpen) return claim.nextElementSibling.remove();
  const panel = document.createElement("div");
  panel.innerHTML = '<p class="evidence muted">Looking it up…</p>';
  claim.after(panel);
  panel.innerHTML = await part(`${cite.href}?part`);
}

// Only the check's own places change, so whatever was typed or scrolled meanwhile stays.
async function awaitCheck(waiting) {
  const name = waiting.dataset.check;
  const places = (page) => [...page.querySelectorAll(`[data-check="${name}"]`)];
  const html = await part(`${location.pathname}?wait=${name}`);
  const answers = places(new DOMParser().parseFromString(html, "text/html"));
  if (answers.length) places(document).forEach((place, n) => place.replaceWith(answers[n]));
  else waiting.innerHTML = NO_ANSWER;
}

document.addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll("[data-check][aria-busy]").forEach(awaitCheck);
  document.getElementById("theme").addEventListener("click", switchTheme);
  document.addEventListener("click", toggleEvidence);
  setUpSearch(document.getElementById("search"), document.getElementById("results"));
});
