// Draws the page whose data render/html.c has put in the document.

function pageData(id) {
  const node = document.getElementById(`${id}-data`);
  const revive = (_, value) => typeof value === "string" ? printable(value) : value;
  return node && JSON.parse(node.textContent, revive);
}

// The first of all listeners: the charts then draw themselves at the width of the paper.
window.addEventListener("beforeprint", () => document.body.classList.add("printing"));
window.addEventListener("afterprint", () => document.body.classList.remove("printing"));

document.addEventListener("DOMContentLoaded", () => {
  const pages = { profile: profilePage, diff: diffPage, curve: curvePage };
  for (const [id, page] of Object.entries(pages)) {
    const data = pageData(id);
    if (data) document.body.append(element("main", page(data, pageData("extras"))));
  }
});
