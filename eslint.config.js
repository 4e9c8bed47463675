import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";
import tseslint from "typescript-eslint";

export default defineConfig(
  globalIgnores(["**/dist/", "bin/", "run/", ".tools/", ".worldtree/", "web/src/lib/schema.ts"]),
  js.configs.recommended,
  { files: ["**/*.{ts,tsx}"], extends: [tseslint.configs.strict] },
  { ignores: ["web/src/**"], languageOptions: { globals: globals.node } },
  { files: ["web/src/**", "web/tests/**"], languageOptions: { globals: globals.browser } },
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { files: ["web/**/*.{js,ts,tsx}", "sdk/**/*.ts"], rules: { "max-len": ["error", 120] } },
);
