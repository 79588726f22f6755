// One side of the comparison: a chat client with a history of its own.

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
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
  #history = [];

  constructor(name) {
    this.name = name;
  }

  // Yields `{reply}` as the reply grows and `{verdict}` as the guard reports, and throws if the turn fails.
  async *say(text, { model, headers, signal }) {
    const said = { role: "user", content: text };
    const response = await fetch(`demo/${this.name}`, {
      method: "POST",
      headers: { "content-type": "application/json", ...headers },
      body: JSON.stringify({ model, stream: true, messages: [...this.#history, said] }),
      signal,
    }).catch(() => {
      throw new Error("The demo cannot be reached. Is it still running?");
    });
    const streamed = response.headers.get("content-type")?.startsWith("text/event-stream");
    let reply = "";
    let failure;
    for await (const { verdict, error, choices } of streamed ? events(response) : [await whole(response)]) {
      const more = (choices?.[0]?.delta ?? choices?.[0]?.message)?.content;
      if (more) yield { reply: (reply += more) };
      if (verdict) yield { verdict };
      failure ??= error;
    }
    if (reply) this.#history.push(said, { role: "assistant", content: reply });
    if (failure) throw new Error(failure.message ?? failure);
  }
}
