import js from "@eslint/js";
import hooks from "eslint-plugin-react-hooks";
import typescript from "typescript-eslint";

const becomesMarkup = "/^(dangerouslySetInnerHTML|innerHTML|outerHTML|insertAdjacentHTML)$/";

export default typescript.config(js.configs.recommended, typescript.configs.recommended, {
    files: ["src/**/*.{ts,tsx}", "build.ts"],
    extends: [typescript.configs.recommendedTypeChecked, hooks.configs["recommended-latest"]],
    languageOptions: {parserOptions: {projectService: true}},
    rules: {
        "@typescript-eslint/explicit-function-return-type": ["error", {allowExpressions: true}],
        "react-hooks/exhaustive-deps": ["error", {additionalHooks: "useLoaded"}],
        "no-restricted-syntax": [
            "error",
            {selector: `:matches(Identifier, JSXIdentifier)[name=${becomesMarkup}]`, message: "Data stays text."},
        ],
    },
});
