// The rules by which scripts/lint-page checks the page's scripts.
const {configs} = require("@eslint/js");

/** @type {import("eslint").Linter.Config[]} */
module.exports = [{
  languageOptions: {ecmaVersion: 2023, sourceType: "script"},
  rules: {
    ...configs.recommended.rules,
    // The scripts are joined into one scope, and eslint sees one at a time. tsc, which sees them
    // together, finds undefined names.
    "no-undef": "off",
    "no-unused-vars": ["error", {vars: "local"}],
    "eqeqeq": "error",
    "no-var": "error",
    "prefer-const": "error",
    "no-eval": "error",
    "no-new-func": "error",
    // Names come from the profiled program, and must never be parsed as HTML.
    "no-restricted-properties": ["error",
      ...["innerHTML", "outerHTML", "insertAdjacentHTML", "write"].map((property) => ({property}))],
  },
}];
