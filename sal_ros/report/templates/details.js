// Shows all that is known of the chosen entry.
function whyNoCard(id) {
  if ($(`rejected-${id}`) || document.querySelector(`#rejected [data-merged~="${id}"]`)) return "it was rejected.";
  if (Object.values(facts.owners).includes(Number(id))) return "it is not among the best. 'sal-ros review' shows it.";
  return "it is not among the candidates on this page. It may have been seen too briefly, or be a part of one.";
}

function showDetails() {
  const card = cardOf(chosen);
  $("chosen").hidden = !chosen;
  if (!card) {
    $("title").textContent = chosen;
    $("details").replaceChildren(make("p", { textContent: chosen && `${chosen} has no card: ${whyNoCard(chosen)}` }));
    return;
  }
  const [head, ...lines] = card.querySelector(".text").cloneNode(true).children;
  const [more, views] = [card.querySelector("template").content.cloneNode(true), make("div", { className: "views" })];
  for (const image of all(".views img", card)) {
    views.appendChild(make("button", { type: "button", className: "enlarges" })).append(image.cloneNode());
  }
  more.querySelector(".pictures").append(views);
  $("title").replaceChildren(head, " ", ...all(".badge:not(.doubt)", card).map((badge) => badge.cloneNode(true)));
  $("details").replaceChildren(...lines, more);
}

onClick(".enlarges", (button) => {
  $("enlarged").firstChild.replaceChildren(button.querySelector("img").cloneNode());
  $("enlarged").showModal();
});
onClick("#enlarged", (dialog) => dialog.close());
onClick("#previous", () => step(-1));
onClick("#next", () => step(1));
onClick("#close", () => choose(null));
