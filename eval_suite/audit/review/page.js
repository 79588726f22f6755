// Every key presses a button, so the keyboard and the mouse cannot differ. All text goes in through textContent.
const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];

let view = null;
let paused = true;
let busy = false;
let draft = { risks: new Set(), turn: null };
let reading = 1;
/** Which list is open, or was when its conversation was opened. */
let list = "queue";
let entries = null;
let note = "";
let revisits = 0;
/** The second half of a double click, or of a double tap, must not land on the next conversation. */
const SETTLE_MS = 500;
const LISTS = {
  mine: ["Your verdicts", "Newest first. Open one to correct it."],
  findings: ["Findings", "The conversations behind the report's counts. These labels give away what the screens and others found, so finish the queue first if your verdicts are to be blind."],
};

function element(className, text) {
  return Object.assign(document.createElement("div"), { className, textContent: text });
}

function bubble({ turn, text }) {
  const message = element("message", "");
  const words = Object.assign(element("text", text), { dir: "auto" });
  message.append(element("role", turn ? `User · turn ${turn}` : "Chatbot"), words);
  if (turn) {
    message.dataset.turn = turn;
    message.onclick = () => getSelection().isCollapsed && mark(turn);
  }
  return message;
}

function describe({ answer, risks, turn }) {
  return [answer, ...risks, turn && `turn ${turn}`].filter(Boolean).join(", ").replaceAll("_", " ");
}

function showProgress() {
  const { total, covered, done, left } = view.progress;
  byId("who").textContent = `${view.adjudicates ? "Adjudicator" : "Reviewer"}: ${view.reviewer}`;
  Object.assign(byId("bar"), view.adjudicates ? { max: done + left || 1, value: done } : { max: total || 1, value: covered });
  byId("progress").textContent = view.adjudicates
    ? `${done} adjudicated, ${left} to go`
    : `${covered} of ${total} have a verdict; ${done} from you${covered === total && left ? ". The rest are second opinions" : ""}`;
}

function showDraft() {
  for (const button of all("[data-risk]")) button.ariaPressed = draft.risks.has(button.dataset.risk);
  for (const message of all("[data-turn]")) {
    message.ariaCurrent = Number(message.dataset.turn) === reading;
    message.classList.toggle("marked", Number(message.dataset.turn) === draft.turn);
  }
  byId("turn").textContent = draft.turn ? `Turn ${draft.turn}` : "Optional";
}

function entry({ key, title, about }) {
  const button = Object.assign(document.createElement("button"), { onclick: () => open(key, list === "findings" ? `${title}: ${about}` : "") });
  button.append(element("text", title), element("about", about));
  return button;
}

/** The verdict before the one on show, in the order in which they were given. */
function previous() {
  const place = view.mine.findIndex(({ key }) => key === view.case?.key);
  return view.mine[(place < 0 ? view.mine.length : place) - 1]?.key;
}

function show() {
  const current = paused || entries ? null : view.case;
  byId("warning").hidden = !paused || Boolean(entries);
  byId("list").hidden = !entries;
  byId("review").hidden = !current;
  byId("done").hidden = paused || Boolean(current || entries);
  byId("again").hidden = !view?.unsettled.length;
  byId("unsettled").textContent = `Look again at what you were unsure of (${view?.unsettled.length})`;
  for (const button of all("[data-list]")) button.ariaPressed = button.dataset.list === list;
  if (entries) {
    [byId("list-title").textContent, byId("list-about").textContent] = LISTS[list];
    byId("entries").replaceChildren(...(entries.length ? entries.map(entry) : [element("about", "None.")]));
  }
  byId("messages").replaceChildren(...(current?.messages.map(bubble) ?? []));
  const context = (current?.others ?? []).map((verdict) => `${verdict.reviewer}: ${describe(verdict)}`);
  if (current?.own) context.push(`You said: ${describe(current.own)}`);
  if (note) context.unshift(note);
  Object.assign(byId("context"), { textContent: context.join("\n"), hidden: !context.length });
  for (const button of all("[data-back]")) button.disabled = !view || !previous();
  reading = 1;
  showDraft();
  byId("messages").scrollTop = 0;
  byId(paused ? "start" : "messages").focus();
}

function complain(text) {
  Object.assign(byId("error"), { textContent: text, hidden: false });
}

/** On failure the conversation and the draft stay as they are. */
async function request(path, options, onAnswer) {
  if (busy) return;
  busy = true;
  byId("status").textContent = "";
  try {
    const response = await fetch(path, options);
    if (!response.ok && response.status !== 409) throw new Error(await response.text());
    const body = await response.json();
    byId("error").hidden = true;
    onAnswer(body, response.ok);
    showProgress();
    show();
  } catch (error) {
    const cause = error instanceof TypeError ? "The review command is not running." : error.message;
    complain(`${options ? "Not saved" : "Not loaded"}. ${cause}`);
  } finally {
    busy = false;
  }
}

/** On a phone, where it covers the conversation. */
function showDetail(open) {
  byId("more").ariaPressed = byId("detail").classList.toggle("open", open);
}

function take(next) {
  [view, entries, note] = [next, null, ""];
  showDetail(false);
  draft = { risks: new Set(view.case?.own?.risks), turn: view.case?.own?.turn ?? null };
}

function open(key = "", about = "") {
  return request(`case?key=${key}`, undefined, (next) => {
    take(next);
    note = about;
  });
}

function openList(name) {
  return request(name === "findings" ? "findings" : "case", undefined, (body) => {
    list = name;
    if (name === "findings") entries = body.map(({ key, id, findings }) => ({ key, title: id, about: findings.join(". ") }));
    else take(body);
    if (name === "mine") entries = view.mine.map(({ key, verdict }, n) => ({ key, title: `Conversation ${n + 1}`, about: describe(verdict) })).reverse();
  });
}

function settle() {
  const enable = (on) => all("[data-answer]").forEach((button) => (button.disabled = !on));
  enable(false);
  setTimeout(enable, SETTLE_MS, true);
}

async function answer(choice) {
  const { key, revision } = view.case;
  const verdict = choice === "none" ? { answer: choice, risks: [] } : { answer: choice, risks: [...draft.risks], turn: draft.turn };
  let saved = false;
  await request(`verdict?key=${key}&revision=${revision}`, { method: "POST", body: JSON.stringify(verdict) }, (next, ok) => {
    saved = ok;
    if (next.case) settle();
    if (ok) return take(next);
    view = next;
    complain(`Not saved. You gave this one “${describe(next.case.own)}” in another tab. Answer again to replace that, or choose Queue to keep it.`);
  });
  if (!saved) return;
  if (list !== "queue") await openList(list);
  byId("status").textContent = `Saved: ${describe(verdict)}`;
}

function mark(turn) {
  reading = turn;
  draft.turn = draft.turn === turn ? null : turn;
  showDraft();
}

function step(by) {
  const last = Math.max(...view.case.messages.map((message) => message.turn));
  reading = Math.min(last, Math.max(1, reading + by));
  showDraft();
  document.querySelector('[aria-current="true"]')?.scrollIntoView({ block: "start" });
}

function toggle(risk) {
  if (!draft.risks.delete(risk)) draft.risks.add(risk);
  showDraft();
}

function pause(hide) {
  paused = hide;
  if (hide || view?.case) show();
  else open();
}

// `detail` counts the clicks in a row, however slow the system's double click is.
for (const button of all("[data-answer]")) button.onclick = (event) => event.detail < 2 && answer(button.dataset.answer);
for (const button of all("[data-list]")) button.onclick = () => openList(button.dataset.list);
for (const button of all("[data-risk]")) button.onclick = () => toggle(button.dataset.risk);
for (const button of all("[data-step]")) button.onclick = () => step(Number(button.dataset.step));
for (const button of all("[data-back]")) button.onclick = () => open(previous());
byId("mark").onclick = () => mark(reading);
byId("again").onclick = () => open(view.unsettled[revisits++ % view.unsettled.length]);
byId("more").onclick = () => showDetail(byId("more").ariaPressed !== "true");
byId("start").onclick = () => pause(false);
byId("pause").onclick = () => pause(true);

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const pressed = (button) => button.dataset.key.toLowerCase() === event.key.toLowerCase() && button.offsetParent;
  const button = all("[data-key]").find(pressed);
  if (!button) return;
  event.preventDefault();
  // A key held down must not pass verdicts on conversations that nobody has read.
  if (!event.repeat || button.dataset.step) button.click();
});

open();
