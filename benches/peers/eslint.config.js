import typescript from "typescript-eslint";

export default [{ ignores: ["built"] }, ...typescript.configs.strict];
