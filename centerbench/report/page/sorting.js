// A click on a heading sorts by its column. Cells with no value stay last in both directions.
for (const heading of document.querySelectorAll("th")) {
  heading.querySelector("button").addEventListener("click", () => {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.children) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");

    const body = heading.closest("table").tBodies[0];
    const compare = (first, second) => {
      const [a, b] = [first.cells[heading.cellIndex], second.cells[heading.cellIndex]];
      if (!("value" in a.dataset)) return sign * a.textContent.localeCompare(b.textContent, "en", { numeric: true });
      const [x, y] = [Number(a.dataset.value), Number(b.dataset.value)];
      return Number.isNaN(x) - Number.isNaN(y) || sign * ((x > y) - (x < y));
    };
    body.append(...[...body.rows].sort(compare));
  });
}
