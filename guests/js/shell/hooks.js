// What image/just_bash.mjs makes just-bash call.
export * from './bytes.js';
export {reasonOf, withRealErrors} from './failures.js';
export {adoptInterpreter, setInput} from './interpreter.js';
export {compileRegex} from './regex.js';
