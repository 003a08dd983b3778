// Decides whether a script may start its own `main`.
import tokenize from 'js-tokens';

const IGNORED = /^(WhiteSpace|LineTerminatorSequence|\w+Comment)$/;

// It may if, outside that function, it calls `main` or hands it to another function.
export function mayCallMain(source, main) {
    const outside = source.replace(Function.prototype.toString.call(main), '');
    const words = [...tokenize(outside)].filter(({type}) => !IGNORED.test(type)).map(t => t.value);
    const brackets = [];
    return words.some((word, i) => {
        if (/^[([{]$/.test(word))
            brackets.push(word);
        else if (/^[)\]}]$/.test(word))
            brackets.pop();
        const [before, after, member] = [words[i - 1], words[i + 1], words[i + 2]];
        if (word !== 'main' || before === '.' || before === '?.')
            return false;
        const isArgument = brackets.at(-1) === '(' && /^[(,]$/.test(before) && /^[),]$/.test(after);
        return isArgument || after === '(' || (after === '.' && /^(call|apply|bind)$/.test(member));
    });
}
