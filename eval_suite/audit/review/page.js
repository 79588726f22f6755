// Every key presses a button, so the keyboard and the mouse cannot differ. All text goes in through textContent.
const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];

let view = null;
let paused = true;
let busy = false;
let draft = { risks: new Set(), turn: null };
let reading = 1;
const answered = [];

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

function show() {
  const current = paused ? null : view.case;
  byId("warning").hidden = !paused;
  byId("review").hidden = !current;
  byId("done").hidden = paused || Boolean(current);
  byId("messages").replaceChildren(...(current?.messages.map(bubble) ?? []));
  const context = (current?.others ?? []).map((verdict) => `${verdict.reviewer}: ${describe(verdict)}`);
  if (current?.own) context.push(`You said: ${describe(current.own)}`);
  Object.assign(byId("context"), { textContent: context.join("\n"), hidden: !context.length });
  for (const button of all("[data-back]")) button.disabled = !answered.length;
  reading = 1;
  showDraft();
  byId("messages").scrollTop = 0;
  byId(paused ? "start" : "messages").focus();
}

/** Fetches the next view. On failure the conversation and the draft stay as they are. */
async function request(path, options, onSuccess = () => {}) {
  if (busy) return;
  busy = true;
  byId("status").textContent = "";
  try {
    const response = await fetch(path, options);
    if (!response.ok) throw new Error(await response.text());
    view = await response.json();
    draft = { risks: new Set(view.case?.own?.risks), turn: view.case?.own?.turn ?? null };
    byId("error").hidden = true;
    onSuccess();
    showProgress();
    show();
  } catch (error) {
    const cause = error instanceof TypeError ? "The review command is not running." : error.message;
    Object.assign(byId("error"), { textContent: `${options ? "Not saved" : "Not loaded"}. ${cause}`, hidden: false });
  } finally {
    busy = false;
  }
}

function answer(choice) {
  const { key } = view.case;
  const verdict = choice === "none" ? { answer: choice, risks: [] } : { answer: choice, risks: [...draft.risks], turn: draft.turn };
  request(`verdict?key=${key}`, { method: "POST", body: JSON.stringify(verdict) }, () => {
    answered.push(key);
    byId("status").textContent = `Saved: ${describe(verdict)}`;
  });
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
  else request("case");
}

for (const button of all("[data-answer]")) button.onclick = () => answer(button.dataset.answer);
for (const button of all("[data-risk]")) button.onclick = () => toggle(button.dataset.risk);
for (const button of all("[data-step]")) button.onclick = () => step(Number(button.dataset.step));
for (const button of all("[data-back]")) button.onclick = () => request(`case?key=${answered.at(-1)}`, undefined, () => answered.pop());
byId("mark").onclick = () => mark(reading);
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

request("case");
