// Adds to asynqmon's page a way back, and says what a button did where asynqmon would not.

const bar = document.createElement("div");
bar.style.cssText =
  "position:fixed;top:12px;right:16px;z-index:2000;display:grid;gap:8px;justify-items:end;max-width:min(440px,90vw);font:14px/1.45 system-ui,sans-serif";

const dashboard = import.meta.url.replace(/\/assets\/[^/]*$/, "");
const back = Object.assign(document.createElement("a"), { href: dashboard, textContent: "Back to Doorstep" });
back.style.cssText = "padding:9px 14px;border-radius:7px;background:#4f46e5;color:#fff;font-weight:500;text-decoration:none";

const notice = Object.assign(document.createElement("div"), { role: "alert", hidden: true });
notice.style.cssText = "padding:12px 14px;border-radius:7px;background:#22252c;color:#fff;box-shadow:0 4px 16px #0005";

// Its charts cannot be drawn any narrower, so on a phone the page scrolls sideways.
document.getElementById("root").style.minWidth = "960px";

bar.append(back, notice);
document.body.append(bar);

let timer = 0;

/** @param {string} text */
function say(text) {
  Object.assign(notice, { textContent: text, hidden: false });
  clearTimeout(timer);
  timer = setTimeout(() => (notice.hidden = true), 10_000);
}

const open = XMLHttpRequest.prototype.open;
XMLHttpRequest.prototype.open = function (method, url, ...rest) {
  this.addEventListener("load", () => {
    if (this.status === 401) location.reload();
    if (method === "GET") return;
    if (this.status >= 400) {
      say(this.responseText);
    } else if (/\/org(:|%3A).*(scheduled|retry)_tasks:run_all$/.test(url)) {
      const count = JSON.parse(this.responseText).scheduled.toLocaleString("en");
      say(`Retries that are now due, with or without a task here: ${count}. Those of an endpoint that is off still wait.`);
    } else if (/\/org(:|%3A).*_tasks/.test(url) && !/:(run|run_all|batch_run)$/.test(url)) {
      say("That removes the task, not the delivery, which is still sent when it is due. To stop it, pause the queue or erase the event.");
    }
  });
  return open.call(this, method, url, ...rest);
};
