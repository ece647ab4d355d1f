// The pages work without this. It adds local times, live updates, chart values, copy buttons, the search of event types
// and the preview of expressions.

const REFRESH_MS = 2500;

/** @type {Record<string, Intl.DateTimeFormatOptions>} */
const timeStyles = {
  full: { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit", second: "2-digit" },
  date: { year: "numeric", day: "numeric", month: "short", hour: "2-digit", minute: "2-digit", second: "2-digit" },
  step: { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" },
  minute: { hour: "2-digit", minute: "2-digit" },
  day: { day: "numeric", month: "short" },
};
const formats = Object.fromEntries(
  Object.entries(timeStyles).map(([name, style]) => [name, new Intl.DateTimeFormat(undefined, { ...style, hourCycle: "h23" })]),
);

/** @param {ParentNode} root */
function enhance(root) {
  for (const time of root.querySelectorAll("time")) time.textContent = formats[time.dataset.style].format(new Date(time.dateTime));
  for (const element of root.querySelectorAll("[data-copy], [data-script]")) element.hidden = false;
  for (const title of root.querySelectorAll("rect > title")) {
    title.parentElement.dataset.tip = title.textContent;
    title.remove();
  }
}

// Times in forms are shown in the visitor's zone and sent in UTC.
function localiseForms() {
  for (const zone of document.querySelectorAll("[data-zone]")) zone.textContent = "(your time)";
  for (const input of document.querySelectorAll("input[type=datetime-local][value]:not([value=''])")) {
    const at = new Date(input.defaultValue + "Z");
    input.value = new Date(at - at.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
  }
  document.addEventListener("formdata", ({ target: form, formData }) => {
    for (const input of form.querySelectorAll("input[type=datetime-local]")) {
      if (input.value) formData.set(input.name, new Date(input.value).toISOString().replace(".000", ""));
    }
    if (form.method !== "get") return;
    for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
  });
}

// A second click must not send a form twice, and a test can take seconds.
function guardForms() {
  document.addEventListener("submit", (event) => {
    if (event.target.method !== "post") return;
    if (event.target.ariaBusy) event.preventDefault();
    event.target.ariaBusy = "true";
  });
  addEventListener("pageshow", () => document.querySelectorAll("form[aria-busy]").forEach((form) => (form.ariaBusy = null)));
}

let pointedAt = -Infinity;
document.addEventListener("pointermove", () => (pointedAt = performance.now()));

/** @param {Element} region */
function hasSelection(region) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(region, true);
}

/** Reports whether the visitor has something in a region that lasts until they let go of it. @param {Element} region */
function isHeld(region) {
  return hasSelection(region) || region.querySelector(":focus-visible, details[open], :popover-open, .tip") !== null;
}

/** Reports whether a click may be on its way to a region. @param {Element} region */
function isPointedAt(region) {
  return region.matches(":active") || (performance.now() - pointedAt < REFRESH_MS && region.querySelector("tbody:hover") !== null);
}

/** Says why the page stands still, if it does. @param {Set<Element>} behind the regions whose update was put off */
function showHold(behind) {
  let words = "";
  if ([...document.querySelectorAll("[data-live]")].some(hasSelection)) {
    words = "Updates are paused while text is selected.";
  } else if ([...behind].some(isHeld)) {
    words = "Updates are paused for the part of the page that you are using.";
  }
  const sign = document.getElementById("held");
  sign.hidden = words === "";
  if (sign.textContent !== words) sign.textContent = words;
}

function keepLive() {
  const shown = new Map([...document.querySelectorAll("[data-live]")].map((region) => [region.id, region.innerHTML]));
  if (shown.size === 0) return;
  const behind = new Set();
  document.addEventListener("selectionchange", () => showHold(behind));
  // A form may be deleting what the page shows, so nothing is read while one is being sent.
  let reading = new AbortController();
  document.addEventListener("submit", () => reading.abort());
  async function refresh() {
    if (document.querySelector("form[aria-busy]")) return true;
    reading = new AbortController();
    const response = await fetch(location.href, { redirect: "manual", signal: reading.signal }).catch(() => null);
    if (reading.signal.aborted) return true;
    document.getElementById("stale").hidden = response?.ok === true;
    if (!response?.ok) return response === null || response.status >= 500;
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    behind.clear();
    for (const [id, html] of shown) {
      const [region, fresh] = [document.getElementById(id), page.getElementById(id)];
      if (!fresh || fresh.innerHTML === html) continue;
      if (isHeld(region) || isPointedAt(region)) {
        behind.add(region);
        continue;
      }
      shown.set(id, fresh.innerHTML);
      region.replaceChildren(...fresh.childNodes);
      enhance(region);
    }
    showHold(behind);
    return true;
  }
  async function tick() {
    if (document.hidden || (await refresh().catch(() => true))) setTimeout(tick, REFRESH_MS);
  }
  setTimeout(tick, REFRESH_MS / 3);
}

function showChartValues() {
  const tip = Object.assign(document.createElement("div"), { className: "tip", role: "status" });
  /** @type {SVGRectElement | null} */
  let current = null;
  /** @param {SVGRectElement | null} step */
  function show(step) {
    current?.classList.remove("current");
    current = step;
    if (!step) return tip.remove();
    step.classList.add("current");
    const plot = step.closest(".plot");
    const textContent = step.dataset.label ?? formats.step.format(new Date(step.dataset.at));
    const when = Object.assign(document.createElement("strong"), { textContent });
    tip.replaceChildren(when, step.dataset.tip);
    plot.append(tip);
    const [box, area] = [step.getBoundingClientRect(), plot.getBoundingClientRect()];
    const before = box.left - area.left - tip.offsetWidth - 8;
    tip.style.left = `${before > 0 ? before : box.right - area.left + 8}px`;
  }
  document.addEventListener("pointerover", ({ target }) => show(target.closest("rect[data-tip]")));
  document.addEventListener("focusout", () => show(null));
  document.addEventListener("keydown", (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!move || !event.target.matches(".plot svg")) return;
    event.preventDefault();
    const steps = [...event.target.querySelectorAll("rect")];
    show(steps.includes(current) ? (steps[steps.indexOf(current) + move] ?? current) : steps.at(-1));
  });
}

function searchTypes() {
  const picker = document.querySelector("[data-picker]");
  if (!picker) return;
  const search = picker.querySelector("[type=search]");
  function narrow() {
    const words = search.value.toLowerCase().split(/\s+/);
    for (const choice of picker.querySelectorAll("label")) {
      choice.hidden = !words.every((word) => choice.textContent.toLowerCase().includes(word));
    }
    for (const group of picker.querySelectorAll("fieldset")) group.hidden = !group.querySelector("label:not([hidden])");
    picker.querySelector("[data-no-match]").hidden = picker.querySelector("fieldset:not([hidden])") !== null;
    picker.querySelector("output").value = `${picker.querySelectorAll(":checked").length} chosen`;
  }
  picker.addEventListener("input", narrow);
  narrow();
}

// The hint waits for a pause in the typing. On leaving the field it would move the button that is being pressed.
function hintAtUnmatchedTypes() {
  const types = [...document.querySelectorAll("[name=catalogue]")].map((box) => box.value);
  if (types.length === 0) return;
  const field = document.getElementById("event_types");
  const hint = document.getElementById("unmatched");
  /** @param {string} pattern */
  const matches = (pattern) => types.some((type) => (/(^|\.)\*$/.test(pattern) ? type.startsWith(pattern.slice(0, -1)) : type === pattern));
  function update() {
    const unmatched = field.value.split(/[\s,]+/).filter((pattern) => pattern !== "" && !matches(pattern));
    hint.querySelector("code").textContent = unmatched.join(", ");
    hint.hidden = unmatched.length === 0;
  }
  let timer = 0;
  field.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(update, 500);
  });
}

// A preview is fetched, so that the rest of the form stays as it was typed.
function previewExpressions() {
  const result = document.getElementById("preview");
  const form = document.getElementById("transform")?.form;
  if (!form) return;
  let latest = 0;
  async function preview() {
    const asked = ++latest;
    const body = new URLSearchParams([...new FormData(form), ["preview", "true"], ["sample", form.elements.sample.value]]);
    const page = await fetch(form.action, { method: "POST", body }).then((response) => response.text(), () => "");
    const fresh = new DOMParser().parseFromString(page, "text/html").getElementById("preview");
    if (asked === latest) result.replaceChildren(...(fresh?.childNodes ?? ["Doorstep did not give a preview. Try again."]));
  }
  form.addEventListener("input", () => (latest++, result.replaceChildren()));
  form.addEventListener("click", ({ target }) => {
    if (target.dataset.starter) form.elements.transform.value = target.dataset.starter;
    if (target.matches("[data-starter], [data-preview]") && form.elements.sample) preview();
  });
}

function addShortcuts() {
  // What a browser copies by itself is the text as it is laid out, with other line ends.
  document.addEventListener("copy", (event) => {
    const range = getSelection().rangeCount === 1 ? getSelection().getRangeAt(0) : null;
    if (!range || range.collapsed || !document.querySelector(".exact")?.contains(range.commonAncestorContainer)) return;
    event.clipboardData.setData("text/plain", range.toString());
    event.preventDefault();
  });
  document.addEventListener("click", async ({ target }) => {
    if (!target.dataset?.copy) return;
    const source = document.getElementById(target.dataset.copy);
    // Over plain HTTP there is no clipboard, so the text is left selected.
    getSelection().selectAllChildren(source);
    target.textContent = await (navigator.clipboard?.writeText(source.textContent) ?? Promise.reject()).then(() => "Copied", () => "Selected");
    setTimeout(() => (target.textContent = "Copy"), 2000);
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, textarea, select")) return;
    event.preventDefault();
    document.getElementById("search")?.focus();
  });
}

// Reloading must not send a form again, repeat a notice, or leave a spent link in the address bar.
const address = new URL(document.body.dataset.self ?? location.href, location.href);
address.searchParams.delete("done");
address.searchParams.delete("token");
if (address.href !== location.href || document.body.dataset.self) history.replaceState(null, "", address);

keepLive();
enhance(document);
localiseForms();
guardForms();
showChartValues();
searchTypes();
hintAtUnmatchedTypes();
previewExpressions();
addShortcuts();
document.querySelector("[aria-invalid]")?.closest("[popover]")?.showPopover();
const here = document.querySelector(".menu [aria-current]");
here?.parentElement.scrollTo({ left: here.offsetLeft + (here.offsetWidth - innerWidth) / 2 });
