// lint-web.sh runs this from the top of the tree, which the patterns start from.
import css from "@eslint/css";
import js from "@eslint/js";
import globals from "globals";

const rules = {
  ...js.configs.recommended.rules,
  eqeqeq: "error",
  "no-var": "error",
  "no-shadow": "error",
  "prefer-const": "error",
  "no-eval": "error",
  "no-restricted-properties": ["error", { property: "innerHTML" }, { property: "outerHTML" }],
};

export default [
  {
    files: ["src/report/html/*.js"],
    languageOptions: { sourceType: "script", globals: globals.browser },
    rules,
  },
  { files: ["tests/report/*.js"], languageOptions: { globals: globals.node }, rules },
  { files: ["src/report/html/*.css"], language: "css/css", ...css.configs.recommended },
];
