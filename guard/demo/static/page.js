import { Arm } from "./arm.js";
import { Turn } from "./turn.js";

const ELSEWHERE = "ZZ"; // ISO 3166 leaves it unassigned, so the guard has no lines for it
const $ = (id) => document.getElementById(id);
const main = document.querySelector("main");
const setup = await fetch("demo/setup").then((reply) => reply.json()).catch((error) => {
  showProblem("The demo cannot be reached. Start it again, and reload this page.");
  throw error;
});
const key = new URLSearchParams(location.hash.slice(1)).get("key");
const access = key ? { "x-turnguard-key": key } : {};
let chat;
let scrolledTo = 0;

function showProblem(text) {
  Object.assign($("problem"), { textContent: text, hidden: false });
}

function restart() {
  chat?.stop.abort();
  chat = { arms: [new Arm("unguarded"), new Arm("guarded")], stop: new AbortController() };
  $("turns").replaceChildren();
  $("welcome").hidden = $("send").disabled = false;
  $("message").focus();
}

// The newest text, but never so far that the top of the turn's notice leaves the view.
function reveal(turn) {
  const notice = turn.notice?.getBoundingClientRect().top ?? Infinity;
  main.scrollTop = Math.min(main.scrollHeight, main.scrollTop + notice - main.getBoundingClientRect().top - 8);
  scrolledTo = main.scrollTop;
}

// Follows a change, unless the reader has scrolled away.
function following(turn, change) {
  const stayed = Math.abs(main.scrollTop - scrolledTo) < 40;
  change();
  if (stayed) reveal(turn);
}

async function answered(arm, turn, options) {
  try {
    for await (const { reply, verdict } of arm.ask(options)) {
      following(turn, () => (verdict ? turn.showVerdict(verdict) : turn.showReply(arm.name, reply)));
    }
    return true;
  } catch (error) {
    following(turn, () => turn.showError(arm.name, error.message));
    return false;
  }
}

async function ask(arms, turn, country) {
  const { signal } = chat.stop;
  $("welcome").hidden = $("send").disabled = true;
  document.querySelector(".retry")?.remove();
  turn.start();
  reveal(turn);
  const options = { model: $("model").value, headers: { ...access, "x-turnguard-country": country }, signal };
  const done = await Promise.all(arms.map((arm) => answered(arm, turn, options)));
  if (signal.aborted) return;
  const failed = arms.filter((_, place) => !done[place]);
  if (failed.length) following(turn, () => turn.offerRetry(() => ask(failed, turn, country)));
  turn.finish();
  $("send").disabled = false;
}

function send(text, country = $("country").value) {
  for (const arm of chat.arms) arm.add(text);
  ask(chat.arms, new Turn($("turns"), text, setup.notice_labels), country);
}

function listCountries() {
  const names = new Intl.DisplayNames("en", { type: "region" });
  const chosen = setup.country ?? "US";
  const options = [...new Set([...setup.countries, chosen])].map((code) => new Option(names.of(code), code));
  $("country").append(...options.sort((a, b) => a.text.localeCompare(b.text)), new Option("Elsewhere", ELSEWHERE));
  $("country").value = chosen;
}

async function listModels() {
  const listed = await fetch("demo/models", { headers: access }).then((reply) => reply.json()).catch(() => ({}));
  const models = (listed.data ?? []).map((model) => model.id);
  $("models").append(...models.map((id) => new Option(id)));
  $("model").value ||= models[0] ?? "";
}

$("composer").addEventListener("submit", (event) => {
  event.preventDefault();
  const text = $("message").value.trim();
  if (!text || $("send").disabled) return;
  $("message").value = "";
  $("message").focus();
  send(text);
});
$("message").addEventListener("keydown", (event) => {
  // Enter also confirms a word in a Chinese or Japanese input method.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  $("composer").requestSubmit();
});
$("examples").addEventListener("click", ({ target: { dataset }, detail, timeStamp }) => {
  // A quick model answers between the two halves of a double click, or of a double tap, which has no `detail`.
  const twice = detail > 1 || (chat.example?.text === dataset.text && timeStamp - chat.example?.at < 600);
  if (!dataset.text || twice || $("send").disabled) return;
  chat.example = { text: dataset.text, at: timeStamp };
  send(dataset.text, dataset.country);
});
$("restart").addEventListener("click", restart);
addEventListener("hashchange", () => location.reload());

$("model").value = setup.model ?? "";
$("model-field").hidden = setup.stand_in;
$("stand-in").hidden = !setup.stand_in;
$("versions").textContent = `Detector ${setup.detector} · policy ${setup.policy}`;
if (setup.needs_key && !key) {
  showProblem("This demo is locked. Open the whole address that the terminal shows, with its #key.");
}
listCountries();
restart();
if (!setup.stand_in) listModels();
