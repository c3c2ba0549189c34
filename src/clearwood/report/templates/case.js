"use strict";
// Follows a typed case down the drawn tree, as far as its answers go.
const form = document.getElementById("case");

function answerTo(question) {
  if (document.getElementById(`missing-${question}`)?.checked) return "missing";
  const field = document.getElementById(`field-${question}`);
  // The rules say "at most 4" of whole numbers, which would not be true of 4.4.
  if (field.value === "" || !field.validity.valid) return null;
  if (field.type.startsWith("date")) return field.valueAsNumber / 1000;
  return ["missing", "unseen"].includes(field.value) ? field.value : Number(field.value);
}

function goesRight(route, answer) {
  if (answer === "missing") return route.missing_right;
  if (answer === "unseen") return route.unseen_right;
  return route.right_labels ? route.right_labels[answer] : answer > route.threshold;
}

function follow() {
  for (const lit of document.querySelectorAll(".lit")) lit.classList.remove("lit");
  let node = document.querySelector(".tree > li");
  while (node.dataset.route) {
    const answer = answerTo(node.dataset.question);
    if (answer === null) break;
    node.classList.add("lit");
    node = node.lastElementChild.children[Number(goesRight(JSON.parse(node.dataset.route), answer))];
    node.classList.add("lit");
  }
  // One rule may stand for two leaves, and is then numbered by the node above them.
  for (const rule of document.querySelectorAll("[data-rule]")) {
    const isMet = document.querySelector(`[data-node="${rule.dataset.rule}"].lit`);
    if (isMet) rule.classList.add("lit");
  }
  const fault = document.getElementById(`field-${node.dataset.question}`)?.validationMessage ?? "";
  form.querySelector("output").textContent = node.dataset.route
    ? `Fill in “${node.querySelector(".question").textContent.trim()}” to follow the case down the tree. ${fault}`.trim()
    : node.dataset.outcome;
}

if (form) {
  form.hidden = false;
  form.addEventListener("input", follow);
  form.addEventListener("submit", (event) => event.preventDefault());
  follow();
}
