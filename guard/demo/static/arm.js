// One side of the comparison: a chat client with a history of its own.

const fail = (message) => () => {
  throw new Error(message);
};

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  const next = () => reader.read().catch(fail("The connection broke before the reply was complete."));
  for (let read = await next(); !read.done; read = await next()) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (/^data: ?\{/.test(line)) yield JSON.parse(line.slice(5));
  }
}

// An error, or the reply of an upstream that does not stream.
async function whole(response) {
  const body = await response.json().catch(() => ({}));
  return body.choices || body.error ? body : { error: `The server answered with status ${response.status}.` };
}

export class Arm {
  #turns = [];

  constructor(name) {
    this.name = name;
  }

  // A message that got no answer goes with the next, since some models insist that the roles alternate.
  get #messages() {
    const messages = [];
    for (const { text, reply } of this.#turns) {
      const unanswered = messages.at(-1)?.role === "user" ? `${messages.pop().content}\n\n` : "";
      messages.push({ role: "user", content: unanswered + text });
      if (reply) messages.push({ role: "assistant", content: reply });
    }
    return messages;
  }

  add(text) {
    this.#turns.push({ text });
  }

  // Asks for a reply to the last message, again if need be.
  // Yields `{reply}` as the reply grows and `{verdict}` as the guard reports, and throws if the turn fails.
  async *ask({ model, headers, signal }) {
    const turn = Object.assign(this.#turns.at(-1), { reply: "" });
    const response = await fetch(`demo/${this.name}`, {
      method: "POST",
      headers: { "content-type": "application/json", ...headers },
      body: JSON.stringify({ model, stream: true, messages: this.#messages }),
      signal,
    }).catch(fail("Your message was not sent: the demo cannot be reached. Is it still running?"));
    const streamed = response.headers.get("content-type")?.startsWith("text/event-stream");
    let failure;
    for await (const { verdict, error, choices } of streamed ? events(response) : [await whole(response)]) {
      const more = (choices?.[0]?.delta ?? choices?.[0]?.message)?.content;
      if (more) yield { reply: (turn.reply += more) };
      if (verdict) yield { verdict };
      failure ??= error;
    }
    if (failure) throw new Error(failure.message ?? failure);
    if (!turn.reply) throw new Error("The model gave no answer.");
  }
}
