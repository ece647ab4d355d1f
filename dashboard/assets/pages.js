// The pages work without this. It adds local times, live updates, chart values and copy buttons.

const REFRESH_MS = 2500;

/** @type {Record<string, Intl.DateTimeFormatOptions>} */
const timeStyles = {
  full: { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit", second: "2-digit" },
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

/** Reports whether replacing a region would take something from under the visitor. @param {Element} region */
function inUse(region) {
  const selection = getSelection();
  return (
    region.matches(":active") ||
    region.querySelector(":focus-visible, details[open], :popover-open, .tip") !== null ||
    (performance.now() - pointedAt < REFRESH_MS && region.querySelector("tbody:hover") !== null) ||
    (!selection.isCollapsed && region.contains(selection.anchorNode))
  );
}

function keepLive() {
  const shown = new Map([...document.querySelectorAll("[data-live]")].map((region) => [region.id, region.innerHTML]));
  if (shown.size === 0) return;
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
    for (const [id, html] of shown) {
      const [region, fresh] = [document.getElementById(id), page.getElementById(id)];
      if (!fresh || fresh.innerHTML === html || inUse(region)) continue;
      shown.set(id, fresh.innerHTML);
      region.replaceChildren(...fresh.childNodes);
      enhance(region);
    }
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
    const when = Object.assign(document.createElement("strong"), { textContent: formats.step.format(new Date(step.dataset.at)) });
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

function addShortcuts() {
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
addShortcuts();
document.querySelector("[aria-invalid]")?.closest("[popover]")?.showPopover();
const here = document.querySelector(".menu [aria-current]");
here?.parentElement.scrollTo({ left: here.offsetLeft + (here.offsetWidth - innerWidth) / 2 });
