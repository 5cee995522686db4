/** The design page: a list of questions that grows, and only the chosen recruiter's fields. */
import { keepTogether } from "./drafts.js";
import { controlsOf, fill } from "./fields.js";

const questions = document.getElementById("questions");
const recruiter = document.querySelector("[name='recruiter.kind']");

function renumber() {
  [...questions.children].forEach((question, index) => {
    for (const control of question.querySelectorAll("[name]")) control.name = control.name.replace(/\d+/, index);
  });
}

function showRecruiter() {
  for (const part of document.querySelectorAll("[data-recruiters]")) {
    part.hidden = !part.dataset.recruiters.split(" ").includes(recruiter.value);
  }
}

const addQuestion = () => questions.append(document.getElementById("new-question").content.cloneNode(true));

if (questions) {
  keepTogether(questions.closest("form"), {
    label: "The list of questions",
    holds: (control) => questions.contains(control),
    rebuild(entries) {
      questions.replaceChildren();
      entries.filter(([name]) => name.endsWith(".label")).forEach(addQuestion);
      renumber();
      fill(controlsOf(questions), entries);
    },
  });
  document.getElementById("add-question").addEventListener("click", () => {
    addQuestion();
    renumber();
    questions.lastElementChild.querySelector("input").focus();
  });
  questions.addEventListener("click", ({ target }) => {
    if (!target.matches("[data-remove-question]")) return;
    target.closest("[data-question]").remove();
    renumber();
  });
  recruiter.addEventListener("change", showRecruiter);
  showRecruiter();
}
