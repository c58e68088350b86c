// Copies a command. navigator.clipboard is missing on plain HTTP, which is how most exporters are reached.
"use strict";

document.addEventListener("click", ({ target }) => {
  if (!target.matches("button.copy")) return;
  getSelection().selectAllChildren(target.previousElementSibling);
  target.textContent = document.execCommand("copy") ? "Copied" : "Ctrl+C";
  setTimeout(() => (target.textContent = "Copy"), 2000);
});
