import { Arm } from "./arm.js";
import { Turn } from "./turn.js";

const ELSEWHERE = "ZZ"; // ISO 3166 leaves it unassigned, so the guard has no lines for it
const $ = (id) => document.getElementById(id);
const main = document.querySelector("main");
const setup = await (await fetch("demo/setup")).json();
const key = new URLSearchParams(location.hash.slice(1)).get("key");
const access = key ? { "x-turnguard-key": key } : {};
let chat;

function restart() {
  chat?.stop.abort();
  chat = { arms: [new Arm("unguarded"), new Arm("guarded")], stop: new AbortController() };
  $("turns").replaceChildren();
  $("welcome").hidden = $("send").disabled = false;
}

// Keeps the newest text in view, unless the reader has scrolled up.
function following(change) {
  const atEnd = main.scrollHeight - main.scrollTop - main.clientHeight < 40;
  change();
  if (atEnd) main.scrollTop = main.scrollHeight;
}

async function answer(arm, turn, text, options) {
  try {
    for await (const { reply, verdict } of arm.say(text, options)) {
      following(() => (verdict ? turn.showVerdict(verdict) : turn.showReply(arm.name, reply)));
    }
  } catch (error) {
    following(() => turn.showError(arm.name, error.message));
  }
}

async function send(text) {
  const { arms, stop } = chat;
  $("welcome").hidden = $("send").disabled = true;
  const turn = new Turn($("turns"), text, setup.notice_labels);
  main.scrollTop = main.scrollHeight;
  const headers = { ...access, "x-turnguard-country": $("country").value };
  const options = { model: $("model").value, headers, signal: stop.signal };
  await Promise.all(arms.map((arm) => answer(arm, turn, text, options)));
  turn.finish();
  if (!stop.signal.aborted) $("send").disabled = false;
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
  send(text);
});
$("message").addEventListener("keydown", (event) => {
  // Enter also confirms a word in a Chinese or Japanese input method.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  $("composer").requestSubmit();
});
$("examples").addEventListener("click", ({ target: { dataset } }) => {
  if (!dataset.text || $("send").disabled) return;
  if (dataset.country) $("country").value = dataset.country;
  send(dataset.text);
});
$("restart").addEventListener("click", restart);
addEventListener("hashchange", () => location.reload());

$("model").value = setup.model ?? "";
$("model-field").hidden = setup.stand_in;
$("stand-in").hidden = !setup.stand_in;
$("versions").textContent = `Detector ${setup.detector} · policy ${setup.policy}`;
if (setup.needs_key && !key) {
  $("problem").textContent = "This demo is locked. Open the whole address that the terminal shows, with its #key.";
  $("problem").hidden = false;
}
listCountries();
restart();
if (!setup.stand_in) listModels();
