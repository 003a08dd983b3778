// Words an error that nothing caught.
import {inspect} from './inspect.js';
import {sources} from './modules.js';

const MAX_LINE = 200;

// The line that the innermost known frame points at.
function excerptOf(stack) {
    for (const [, name, line] of stack.matchAll(/^ {4}at (?:.*? \()?(.+):(\d+):\d+\)?$/gm)) {
        const text = sources.get(name)?.split('\n')[line - 1]?.trim();
        if (text)
            return `${name}:${line}\n    ${text.slice(0, MAX_LINE)}\n`;
    }
    return '';
}

export function describeFailure(error) {
    // With no memory for an error, the engine throws null.
    if (error === null)
        return 'Uncaught null (or out of memory)';
    const excerpt = typeof error?.stack === 'string' ? excerptOf(error.stack) : '';
    return `${excerpt}Uncaught ${inspect(error)}`;
}
