// What image/just_bash.mjs makes just-bash call.
export * from './bytes.js';
export {withRealErrors} from './failures.js';
export {adoptInterpreter} from './interpreter.js';
export {compileRegex} from './regex.js';
