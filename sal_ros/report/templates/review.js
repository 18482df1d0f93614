// Sends corrections to the review server, one after another, while the person goes on working.
const TOAST_TIME = 8000; // milliseconds
const corrected = []; // the entry of each correction from this page, to which its undo leads back
let queue = Promise.resolve();
let waiting = 0;
let named = null; // the entry whose name is in the field
let returnTo = null; // the entry to choose, and the text to offer, once the page is renewed
let toastTimer = null;

function say(text, { hasFailed = false, canUndo = false } = {}) {
  $("toast").hidden = false;
  $("toast").classList.toggle("failed", hasFailed);
  $("toast").querySelector("span").textContent = text;
  $("toast").querySelector("button").hidden = !canUndo;
  clearTimeout(toastTimer);
  if (!hasFailed) toastTimer = setTimeout(() => ($("toast").hidden = true), TOAST_TIME);
}

async function ask(address, options) {
  const response = await fetch(address, { cache: "no-store", ...options }).catch(() => null);
  if (!response) throw new Error("The server does not answer. Run 'sal-ros review' again, and open the address that it prints.");
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  throw new Error(answer.error ?? `The server has refused this with status ${response.status}.`);
}

async function send(correction) {
  const headers = { "Content-Type": "application/json", "X-Sal-Ros-Token": facts.token };
  const id = String(correction.ids[0] ?? "");
  try {
    const response = await ask("edit", { method: "POST", headers, body: JSON.stringify(correction) });
    const { message } = await response.json();
    const undone = id ? null : corrected.pop();
    if (id) corrected.push(id);
    if (returnTo?.hasFailed) return; // The message of an earlier failure must stay in sight.
    say(message, { canUndo: Boolean(id) });
    returnTo = { id: undone };
  } catch (error) {
    say(`That was not saved. ${error.message}`, { hasFailed: true });
    returnTo = { id, text: correction.text, hasFailed: true };
  }
}

// Replace the parts that a correction may have changed, and keep the search, the zoom and the focus.
async function renew() {
  const html = await (await ask(location.href)).text();
  if (waiting > 1) return; // A later correction will renew the page again.
  const fresh = new DOMParser().parseFromString(html, "text/html");
  const parts = all("[data-live]", fresh);
  if (parts.length !== all("[data-live]").length) return location.reload();
  const [hadFocus, wasOpen] = [document.activeElement.closest("[data-live]"), $("rejected")?.open];
  for (const part of parts) $(part.id).replaceChildren(...part.childNodes);
  if (wasOpen && $("rejected")) $("rejected").open = true;
  refresh();
  const isSettled = filters.doubtful && cardOf(chosen)?.hidden;
  const stays = cardOf(chosen) && !isSettled ? chosen : null;
  choose(returnTo?.id || stays || (filters.doubtful && listedCards()[0]?.dataset.id) || null, { keepsFrame: true });
  if (hadFocus || returnTo?.id) reveal(Boolean(hadFocus));
}

function correct(action, ids, text = "") {
  waiting += 1;
  document.body.setAttribute("aria-busy", true);
  for (const id of ids) cardOf(id)?.classList.add("is-saving");
  queue = queue.then(async () => {
    await send({ action, ids: ids.map(Number), ...(action === "label" && { text }) });
    if (waiting === 1) await renew().catch((error) => returnTo?.hasFailed || say(error.message, { hasFailed: true }));
    if (--waiting) return;
    if (returnTo?.text) {
      choose(returnTo.id);
      $("name").value = returnTo.text;
    }
    returnTo = null;
    for (const card of all(".is-saving")) card.classList.remove("is-saving");
    document.body.setAttribute("aria-busy", false);
  });
}

// Go on to the next entry that has no correction under way, or to none.
function goOn() {
  const cards = listedCards();
  const index = cards.indexOf(cardOf(chosen));
  const next = [...cards.slice(index + 1), ...cards.slice(0, index + 1)].find((card) => !card.matches(".is-saving"));
  choose(next?.dataset.id ?? null);
  reveal(document.activeElement !== $("name"));
}

function rename(text) {
  if (text || cardOf(chosen).dataset.name) correct("label", [chosen], text);
  if (filters.doubtful) return goOn();
  $("name").blur();
  reveal(true);
}

function reject() {
  correct("reject", [chosen]);
  goOn();
}

function showMerging(isShown) {
  $("merging").hidden = !isShown;
  $("merge").setAttribute("aria-expanded", isShown);
  pickOther("");
  if (!isShown) return;
  const buttons = cardOf(chosen).dataset.near.split(" ").filter(cardOf).map((id) => {
    const button = make("button", { type: "button", value: id });
    button.append(...all(".views img:first-child, .head", cardOf(id)).map((part) => part.cloneNode(true)));
    return button;
  });
  $("near").replaceChildren(...buttons);
  $("other").focus();
}

function pickOther(id) {
  $("other").value = id;
  for (const card of all("#cards .card")) card.classList.toggle("is-other", card.dataset.id === id.trim());
  for (const button of $("near").children) button.setAttribute("aria-pressed", button.value === id.trim());
}

// A correction needs a chosen entry, and a key that is held down must not make one after another.
const withChosen = (act) => (event) => cardOf(chosen) && !event?.repeat && act();
const undo = (event) => event?.repeat || correct("undo", []);
const letGo = keys.escape;
Object.assign(keys, {
  r: withChosen(() => {
    $("name").focus();
    $("name").select();
  }),
  y: withChosen(() => (cardOf(chosen).dataset.name ? rename(cardOf(chosen).dataset.name) : keys.r())),
  c: withChosen(() => cardOf(chosen).dataset.name && rename("")),
  m: withChosen(() => showMerging($("merging").hidden)),
  x: withChosen(reject),
  u: undo,
  escape: () => ($("merging").hidden ? letGo() : showMerging(false)),
});

document.addEventListener("chosen", () => {
  const card = cardOf(chosen);
  const isTyping = document.activeElement === $("name");
  $("corrections").hidden = !card;
  if (named !== chosen) showMerging(false);
  if (named !== chosen || !isTyping) $("name").value = card?.dataset.name ?? "";
  if (named !== chosen && isTyping) $("name").select();
  named = chosen;
  $("clear").disabled = !card?.dataset.name;
  labelSaveButton();
});

function labelSaveButton() {
  const { guess, name } = cardOf(chosen)?.dataset ?? {};
  $("save").textContent = guess && $("name").value === name ? "Confirm" : "Save";
}

document.addEventListener("pick", (event) => {
  if ($("merging").hidden || event.detail === chosen) return;
  event.preventDefault();
  pickOther(event.detail);
  $("join").focus();
});
$("name").addEventListener("input", labelSaveButton);
$("other").addEventListener("input", () => pickOther($("other").value));
$("other").addEventListener("keydown", (event) => event.key === "Escape" && showMerging(false));
$("naming").addEventListener("submit", (event) => {
  event.preventDefault();
  rename($("name").value.trim());
});
$("merging").addEventListener("submit", (event) => {
  event.preventDefault();
  correct("merge", [chosen, $("other").value.trim()]);
  showMerging(false);
  reveal(true);
});
onClick("#near button", (button) => {
  pickOther(button.value);
  $("join").focus();
});
onClick("#clear", () => keys.c());
onClick("#merge", () => keys.m());
onClick("#reject", () => keys.x());
onClick("#split", () => correct("split", [chosen]));
onClick(".restore", (button) => {
  button.disabled = true;
  correct("restore", [button.value]);
});
onClick("#undo, #toast button", () => undo());
addEventListener("beforeunload", (event) => waiting > 1 && event.preventDefault());
