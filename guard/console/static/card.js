import { call } from "./api.js";

const HELP = {
  notice: "Shown",
  reply: "Shown by the chatbot",
  out_of_band: "Left to your app",
  deferred: "Due after a tool call",
};
const ID_NAMES = { conversation: "Conversation", user: "User", safety_identifier: "Safety identifier", user_id: "User id" };
const CLOCK = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", timeZoneName: "short" });

const words = (name) => name.replaceAll("_", " ");
const named = (type, code) => code && new Intl.DisplayNames("en", { type }).of(code);
const element = (tag, ...children) => {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
};

function define(list, pairs) {
  const known = pairs.filter(([, value]) => value);
  list.replaceChildren(...known.map(([term, value]) => element("div", element("dt", term), element("dd", value))));
}

function ago(milliseconds) {
  const minutes = Math.floor(milliseconds / 60000);
  if (minutes < 1) return "Just now";
  if (minutes < 120) return `${minutes} min ago`;
  return minutes < 2880 ? `${Math.floor(minutes / 60)} hours ago` : `${Math.floor(minutes / 1440)} days ago`;
}

function caution(event) {
  if (event.drill) return "This is a drill. Nobody is at risk.";
  return [
    event.someone_else && "The writer speaks of someone else.",
    event.risks.includes("abuse") && "Send no follow-up message: the abuser may read it.",
  ].filter(Boolean).join(" ");
}

/** One event on the page. It is updated in place, so that focus, a selection and shown ids outlast each refresh. */
export class Card {
  constructor(id, { changed, settled }) {
    this.node = document.querySelector("#case").content.firstElementChild.cloneNode(true);
    this.node.id = `event-${id}`;
    this.part("code").textContent = id;
    this.part(".link").href = `cases/${id}/link`;
    this.part(".reveal").onclick = () => this.attempt("The ids could not be read.", () => this.toggleIds(id));
    for (const button of this.node.querySelectorAll(".outcomes button")) {
      button.onclick = () => settled(this) && this.attempt("The outcome was not saved.", async () => {
        await call(`cases/${id}/outcome`, { outcome: button.value });
        await changed();
      });
    }
  }

  part(selector) {
    return this.node.querySelector(selector);
  }

  async attempt(failure, work) {
    if (this.node.ariaBusy === "true") return;
    this.node.ariaBusy = "true";
    this.part(".error").textContent = "";
    await work().catch((error) => (this.part(".error").textContent = `${failure} ${error.message}`));
    this.node.ariaBusy = "false";
  }

  async toggleIds(id) {
    this.showIds(this.part(".ids").children.length ? {} : await call(`cases/${id}/ids`, {}));
  }

  showIds(ids) {
    define(this.part(".ids"), Object.entries(ids).map(([name, value]) => [ID_NAMES[name], value]));
    this.part(".reveal").textContent = Object.keys(ids).length ? "Hide ids" : "Show ids";
  }

  show(event, now) {
    this.part(".ago").textContent = ago(now - Date.parse(event.at));
    if (this.shown === (this.shown = JSON.stringify(event))) return;
    this.node.dataset.kind = event.drill ? "drill" : event.outcome ? "closed" : event.disclosure;
    this.part(".acuity").textContent = event.drill ? "drill" : event.disclosure;
    this.part(".risks").textContent = event.risks.map(words).join(", ");
    Object.assign(this.part("time"), { dateTime: event.at, textContent: CLOCK.format(new Date(event.at)) });
    // The number is text and no link: dialled from here, it would reach the responder's own country.
    define(this.part(".facts"), [
      ["Local emergency number", element("b", event.emergency ?? "Unknown")],
      ["Country", named("region", event.country) ?? "Unknown"],
      ["Language", named("language", event.language)],
      ["Age group", event.age_group],
      ["Helplines", event.help ? HELP[event.help] ?? element("strong", "Not shown") : "Reply under way"],
    ]);
    this.part(".caution").textContent = caution(event);
    this.part(".link").hidden = !event.has_link;
    this.part(".reveal").hidden = !event.has_ids;
    this.part(".no-ids").hidden = event.has_ids || event.has_link;
    if (!event.has_ids) this.showIds({});
    for (const button of this.node.querySelectorAll(".outcomes button")) button.ariaPressed = button.value === event.outcome;
    this.part(".closed").textContent = event.outcome ? `Closed as ${words(event.outcome)} by ${event.closed_by}.` : "";
  }
}
