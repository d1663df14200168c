// Write into the page. Words from the monitor only ever become text, never markup.

export const byId = (id) => document.getElementById(id);

// Leaves an unchanged text alone, so that a screen reader does not say it again.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// Give `parent` a copy of the template for each item. Copies are kept, so that a button survives being pressed.
export function fillList(parent, templateId, items, fill) {
  while (parent.children.length > items.length) parent.lastElementChild.remove();
  while (parent.children.length < items.length) {
    parent.append(byId(templateId).content.firstElementChild.cloneNode(true));
  }
  items.forEach((item, index) => fill(parent.children[index], item));
}
