// Draws a notice, with its numbers and sites as links.

export function element(tag, text, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

// Brackets hold a line's hours, which are no number to call.
const PIECE = /(https?:\/\/[!-~]+|\(.*?\)|[*#+]?\d[\d -]*\d)/;

function linked(text, scheme = () => "tel") {
  return text.split(PIECE).map((piece, place) => {
    if (place % 2 === 0 || piece.startsWith("(")) return piece;
    if (piece.startsWith("http")) return element("a", piece, { href: piece, target: "_blank", rel: "noreferrer", dir: "ltr" });
    const dialled = piece.replace(/[ -]/g, "").replace("#", "%23");
    return element("a", piece, { href: `${scheme(piece)}:${dialled}`, className: "number", dir: "ltr" });
  });
}

// A line's name may hold digits. Its phone comes before the number to text, which may be the same.
function item(text, lines) {
  const [name] = text.match(/^.*?(: |：)|^/);
  const line = lines.find((known) => name === `${known.name}: `);
  let phone = line?.phone;
  const scheme = (number) => {
    if (number !== phone) return number === line?.sms ? "sms" : "tel";
    phone = null;
    return "tel";
  };
  const drawn = element("li", name);
  drawn.append(...linked(text.slice(name.length), scheme));
  return drawn;
}

export function notice(paragraph, lines) {
  const [, label, text] = paragraph.match(/^\[(.*?)\] (.*)/s);
  const [sentences, ...items] = text.split("\n- ");
  const [box, words, list] = [element("div", "", { className: "notice", dir: "auto" }), element("p", ""), element("ul", "")];
  words.append(...linked(sentences));
  list.append(...items.map((text) => item(text, lines)));
  box.append(element("b", label), words, ...(items.length ? [list] : []));
  return box;
}
