// Merges the socket's rows into the list without moving any, and gives the list its keys.
(() => {
  const MOST_ROWS = 500;
  const list = document.getElementById("rows");
  const fresh = document.getElementById("fresh");
  const title = document.title;
  const unlisted = new Set();

  function update(row, news) {
    row.className = news.className;
    [...news.cells].forEach((cell, number) => {
      const old = row.cells[number];
      if (old.innerHTML === cell.innerHTML) return;
      const focused = old.contains(document.activeElement);
      old.replaceWith(cell);
      if (focused) row.querySelector("a").focus({ preventScroll: true });
    });
  }

  function merge(news, wasEmpty) {
    const id = news.dataset.action;
    const row = list.querySelector(`[data-action="${id}"]`);
    const fitsLast = list.dataset.joins === "last" && list.rows.length < MOST_ROWS;
    if (row) update(row, news);
    else if (news.classList.contains("left")) unlisted.delete(id);
    else if (fitsLast || wasEmpty) list.append(news);
    else if (list.dataset.joins !== "elsewhere") unlisted.add(id);
  }

  function count() {
    const mine = Number(document.getElementById("count-mine").textContent);
    const ticked = list.querySelectorAll(":checked").length;
    const left = list.querySelectorAll(".left").length;
    document.title = mine ? `(${mine}) ${title}` : title;
    document.getElementById("reject-ticked").textContent = `Reject ${ticked} call${ticked === 1 ? "" : "s"}`;
    fresh.textContent = unlisted.size ? `Show ${unlisted.size} new` : `Clear ${left} finished`;
    fresh.hidden = !unlisted.size && !left;
  }

  function move(step) {
    const rows = [...list.rows];
    const at = rows.indexOf(document.activeElement.closest("tr"));
    rows[at < 0 ? 0 : at + step]?.querySelector("a").focus();
  }

  const keys = {
    j: () => move(1),
    k: () => move(-1),
    x: () => document.activeElement.closest("tr")?.querySelector("input")?.click(),
    Enter: () => document.activeElement.matches("#rows input") && document.activeElement.closest("tr").querySelector("a").click(),
  };

  document.addEventListener("htmx:wsOpen", ({ detail: { socketWrapper } }) => {
    socketWrapper.send(JSON.stringify([...list.rows].map((row) => row.dataset.action)));
  });
  document.addEventListener("htmx:wsAfterMessage", () => {
    const news = document.getElementById("news");
    const wasEmpty = !list.rows.length;
    for (const row of [...news.rows]) merge(row, wasEmpty);
    news.replaceChildren();
    if (document.hidden) for (const row of list.querySelectorAll(".left")) row.remove();
    count();
  });
  document.addEventListener("keydown", (event) => {
    const typing = event.target.matches("input:not([type=checkbox]), textarea, select");
    if (!typing && !event.ctrlKey && !event.metaKey && !event.altKey) keys[event.key]?.();
  });
  list.addEventListener("change", count);
  list.addEventListener("click", ({ target }) => {
    const cell = target.closest("td");
    if (!cell?.cellIndex || target.closest("a") || String(getSelection())) return;
    cell.parentElement.querySelector("a").click();
  });
  count();
})();
