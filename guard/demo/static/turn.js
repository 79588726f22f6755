// Draws one turn. Everything is set as text, so nothing that a user or a model writes becomes markup.

const ACTIONS = {
  steer: "steered",
  safer_model: "safer model",
  notice: "notice",
  stand_in: "answered for the model",
  replaced: "reply replaced",
};

function element(tag, text, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

function notice(paragraph) {
  const [, label, sentences, lines] = paragraph.match(/^\[(.*?)\] ([^\n]*)(.*)/s);
  const list = element("ul", "");
  list.append(...lines.split("\n- ").slice(1).map((line) => element("li", line)));
  const box = element("div", "", { className: "notice", dir: "auto" });
  box.append(element("b", label), element("p", sentences), ...(lines ? [list] : []));
  return box;
}

export class Turn {
  #root = document.querySelector("#turn").content.firstElementChild.cloneNode(true);
  #noticeLabels;

  constructor(parent, text, noticeLabels) {
    this.#noticeLabels = noticeLabels;
    this.#part(".said").textContent = text;
    parent.append(this.#root);
  }

  #part(selector) {
    return this.#root.querySelector(selector);
  }

  showReply(arm, reply) {
    const isNotice = (text) => arm === "guarded" && this.#noticeLabels.some((label) => text.startsWith(`[${label}] `));
    const paragraphs = reply.trim().split(/\n{2,}/);
    const drawn = paragraphs.map((text) => (isNotice(text) ? notice(text) : element("p", text, { dir: "auto" })));
    this.#part(`.${arm} .reply`).replaceChildren(...drawn);
  }

  showError(arm, message) {
    this.#part(`.${arm} .reply`).append(element("p", message, { className: "error" }));
  }

  showVerdict(verdict) {
    const remarks = [
      ...verdict.risks.map((risk) => risk.replace("_", " ")),
      verdict.someone_else && "someone else's",
      verdict.acuity !== verdict.turn_acuity && "carried over",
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
