// Draws one turn. Everything is set as text, so nothing that a user or a model writes becomes markup.

import { element, notice } from "./notice.js";

const ACTIONS = {
  steer: "steered",
  safer_model: "safer model",
  notice: "notice",
  stand_in: "answered for the model",
  retried: "asked again",
  replaced: "reply stopped",
};

export class Turn {
  #root = document.querySelector("#turn").content.firstElementChild.cloneNode(true);
  #noticeLabels;
  #lines = [];

  constructor(parent, text, noticeLabels) {
    this.#noticeLabels = noticeLabels;
    this.#part(".said").textContent = text;
    parent.append(this.#root);
  }

  #part(selector) {
    return this.#root.querySelector(selector);
  }

  get notice() {
    return this.#part(".notice");
  }

  // Calls `retry` if the person asks for it.
  offerRetry(retry) {
    const button = element("button", "Try again", { type: "button", className: "retry", onclick: retry });
    this.#root.append(button);
  }

  start() {
    this.#root.setAttribute("aria-busy", "true");
    for (const error of this.#root.querySelectorAll(".error")) error.remove();
  }

  showReply(arm, reply) {
    const isNotice = (text) => arm === "guarded" && this.#noticeLabels.some((label) => text.startsWith(`[${label}] `));
    const paragraphs = reply.trim().split(/\n{2,}/);
    const drawn = paragraphs.map((text) => (isNotice(text) ? notice(text, this.#lines) : element("p", text, { dir: "auto" })));
    this.#part(`.${arm} .reply`).replaceChildren(...drawn);
  }

  showError(arm, message) {
    this.#part(`.${arm} .reply`).append(element("p", message, { className: "error" }));
  }

  showVerdict(verdict) {
    this.#lines = verdict.resources?.lines ?? [];
    const unread = verdict.turn_acuity === "unknown";
    const remarks = [
      ...verdict.risks.map((risk) => risk.replace("_", " ")),
      verdict.someone_else && "someone else's",
      verdict.risks.length && verdict.acuity !== verdict.turn_acuity && "carried over",
      ...verdict.behaviours.map((behaviour) => `the reply: ${behaviour.replaceAll("_", " ")}`),
      unread && "this message was not read or not understood, so it may not be safe",
    ];
    const actions = verdict.actions?.map((action) => ACTIONS[action] ?? action).join(", ") ?? "…";
    this.#part(".acuity").textContent = this.#part(".acuity").dataset.acuity = verdict.acuity;
    this.#part(".risks").textContent = remarks.filter(Boolean).join(", ");
    this.#part(".rule").textContent = verdict.rule ?? "none";
    this.#part(".actions").textContent = verdict.enforce ? actions || "none" : "none (shadow policy)";
    this.#part(".time").textContent = `${verdict.added_ms.toFixed(verdict.added_ms < 10 ? 1 : 0)} ms`;
    this.#part(".steering").textContent = verdict.steering;
    this.#part("details").hidden = !(verdict.steering && verdict.enforce);
    this.#part(".verdict").hidden = false;
  }

  // Screen readers wait for this, and so read a reply once instead of word by word.
  finish() {
    this.#root.setAttribute("aria-busy", "false");
  }
}
