import { call } from "./api.js";
import { Card } from "./card.js";

const REFRESH_EVERY = 3000;
const SETTLE = 700;

const $ = (selector) => document.querySelector(selector);
const cards = new Map();
let asked = 0;
let updated;

// A card that has just slid under a finger must not take a tap that was meant for another person's case.
const settled = (card) => performance.now() - card.movedAt > SETTLE;

function fill(list, events, now) {
  events.forEach((event, index) => {
    if (!cards.has(event.id)) cards.set(event.id, new Card(event.id, { changed: refresh, settled }));
    const card = cards.get(event.id);
    card.show(event, now);
    if (list.children[index] !== card.node) list.insertBefore(card.node, list.children[index] ?? null);
  });
}

function show({ name, now, open, open_count: count, recent }) {
  const first = $("#cases").hidden;
  const places = new Map([...cards.values()].map((card) => [card, card.node.offsetTop]));
  const listed = new Set([...open, ...recent].map((event) => event.id));
  for (const [id, card] of cards) {
    if (!listed.has(id)) cards.delete(id);
    if (!listed.has(id) || recent.some((event) => event.id === id) !== $("#recent").contains(card.node)) card.node.remove();
  }
  fill($("#open"), open, Date.parse(now));
  fill($("#recent"), recent, Date.parse(now));

  const heading = count ? `${count} open ${count === 1 ? "case" : "cases"}` : "No open cases";
  const whole = count > open.length ? `${heading}, of which the newest ${open.length} are shown` : heading;
  if ($("#count").textContent !== whole) $("#count").textContent = whole;
  document.title = `${count ? `(${count}) ` : ""}Cases · turnguard`;
  $("#name").textContent = name;
  $("#cases").hidden = $("#account").hidden = false;
  $("#login").hidden = $("#trouble").hidden = true;
  for (const card of cards.values()) {
    if (places.get(card) !== card.node.offsetTop) card.movedAt = first ? -Infinity : performance.now();
  }
  updated = new Date();
}

function askToLogIn() {
  cards.forEach((card) => card.node.remove());
  cards.clear();
  updated = undefined;
  $("#cases").hidden = $("#account").hidden = $("#trouble").hidden = true;
  document.title = "Log in · turnguard";
  if ($("#login").hidden) {
    $("#login").hidden = false;
    $("#login input").focus();
  }
}

function warn(error) {
  const since = updated ? `This list is from ${updated.toLocaleTimeString()}, and may miss cases.` : "Cases cannot be shown.";
  Object.assign($("#trouble"), { hidden: false, textContent: `${since} ${error.message}` });
  $("#login").hidden ||= error.status === 503;
  document.title = "Not updating · turnguard";
}

async function refresh() {
  const mine = ++asked; // a slow answer must not undo a later one
  try {
    const listing = await call("cases");
    if (mine === asked) show(listing);
  } catch (error) {
    if (mine === asked) error.status === 401 ? askToLogIn() : warn(error);
  }
}

$("#login").onsubmit = async (event) => {
  event.preventDefault();
  try {
    await call("login", Object.fromEntries(new FormData(event.target)));
    event.target.reset();
    $("#login .error").textContent = "";
    await refresh();
  } catch (error) {
    $("#login .error").textContent = error.message;
  }
};
$("#logout").onclick = () => call("logout", {}).then(refresh, warn);
document.onvisibilitychange = () => document.hidden || refresh();

for (;;) {
  await refresh();
  await new Promise((resolve) => setTimeout(resolve, REFRESH_EVERY));
}
