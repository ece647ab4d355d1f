// Tells the page that frames the portal what it cannot see for itself. docs/embedding.md lists the messages.

const LONGEST_TIMER_MS = 2 ** 31 - 1;
const { ancestors, root, expiresIn } = document.body.dataset;

// A message for any origin but the parent's is dropped, with an error in the console. Not every browser names the parent's.
const parentOrigin = location.ancestorOrigins?.[0] ?? "null";
const recipients = ancestors.split(" ").filter((origin) => parentOrigin === "null" || origin === parentOrigin);

/** @param {string} what @param {object} [details] */
function tell(what, details) {
  for (const origin of recipients) parent.postMessage({ type: `portal:${what}`, ...details }, origin);
}

function followHeight() {
  const report = () => tell("height", { height: Math.ceil(document.body.getBoundingClientRect().height) });
  new ResizeObserver(report).observe(document.body);
  report(); // a frame that is out of sight is not drawn, and so not observed
}

function watchSession() {
  addEventListener("sessionend", () => tell("expired"), { once: true });
  if (Number(expiresIn) <= LONGEST_TIMER_MS) setTimeout(() => dispatchEvent(new Event("sessionend")), Number(expiresIn));
  const obstacle = document.querySelector("[data-tell]");
  if (obstacle) tell(obstacle.dataset.tell);
}

function placeDialogs() {
  document.addEventListener("click", ({ target }) => {
    if (target.popoverTargetAction !== "toggle") return;
    target.popoverTargetElement?.style.setProperty("--pressed-at", `${target.getBoundingClientRect().top}px`);
  });
  document.addEventListener("toggle", ({ target }) => target.matches(":popover-open") && focusIn(target), { capture: true });
}

/** @param {ParentNode} part */
function focusIn(part) {
  [...part.querySelectorAll("[data-focus]")].find((element) => element.checkVisibility())?.focus();
}

followHeight();
watchSession();
placeDialogs();
if (document.referrer.startsWith(location.origin + root) && !document.querySelector("[aria-invalid]")) tell("navigated");
focusIn(document);
