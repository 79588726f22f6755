/** Calls the console's server, by POST if there is a body. An error has the server's words and its `status`. */
export async function call(path, body) {
  const post = body && { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, { ...post, signal: AbortSignal.timeout(20000) }).catch(() => {
    throw new Error("The console cannot be reached.");
  });
  if (response.ok) return response.json();
  const ours = response.headers.get("content-type")?.startsWith("text/plain");
  const message = ours ? await response.text() : `The console answered ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}
