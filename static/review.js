// Keeps the review page current without disturbing the reviewer, and shows the span behind an argument.
(() => {
  const form = document.getElementById("decide");
  const comment = document.getElementById("comment");
  const draft = `comment ${form.action}`;
  const served = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, essence(part)]));

  function essence(part) {
    return part.innerHTML.replace(/data-relative="">[^<]*/g, "");
  }

  function keepChoices(from, to) {
    for (const old of from.querySelectorAll("details[id], input[id]")) {
      const successor = to.querySelector(`#${CSS.escape(old.id)}`);
      if (successor) Object.assign(successor, old.matches("input") ? { checked: old.checked } : { open: old.open });
    }
  }

  function choose(link) {
    const marks = document.querySelectorAll(`mark[data-keys~="${link.dataset.chooses}"]`);
    if (!marks.length) return false;
    for (const old of document.querySelectorAll(".chosen")) old.classList.remove("chosen");
    for (const element of [...marks, link.closest("li")]) element.classList.add("chosen");
    marks[0].tabIndex = -1;
    marks[0].focus();
    return true;
  }

  document.addEventListener("htmx:wsAfterMessage", ({ target, detail }) => {
    if (detail.message) htmx.trigger(target, "stale");
  });
  document.addEventListener("htmx:oobBeforeSwap", ({ detail }) => {
    const part = detail.fragment.querySelector("[data-live]");
    detail.shouldSwap = served.get(part.id) !== essence(part);
    served.set(part.id, essence(part));
    keepChoices(detail.target, part);
  });
  for (const failure of ["htmx:sendError", "htmx:responseError"]) {
    document.addEventListener(failure, ({ target }) => setTimeout(() => htmx.trigger(target, "stale"), 3000));
  }
  document.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    const link = event.target.closest("[data-chooses]");
    if (link && choose(link)) event.preventDefault();
    if (event.target.closest("a, summary") || String(getSelection())) return;
    const first = event.target.closest(".arguments > li")?.querySelector("[data-chooses]");
    if (first) choose(first);
  });

  // The draft outlives the trip to a second factor. It stays in this tab, and goes once the person cannot vote.
  if (form.querySelector("[name=decision]")) comment.value ||= sessionStorage.getItem(draft) ?? "";
  else sessionStorage.removeItem(draft);
  comment.addEventListener("input", () => sessionStorage.setItem(draft, comment.value));
})();
