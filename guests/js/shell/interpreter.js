// Makes just-bash's interpreter, which is written for files in memory, behave as a process does.
import {process} from '../node/process.js';

import {decodeIfUtf8} from './bytes.js';

let outermost = null, input = '';

export const currentDirectory = () => outermost?.ctx.state.cwd ?? process.cwd();
export const pipedInput = () => input;

export function print({stdout, stderr}) {
    process.stdout.write(decodeIfUtf8(stdout));
    process.stderr.write(decodeIfUtf8(stderr));
}

// Left alone, a redirection that the kernel refuses would end the whole script.
function surviveFileErrors(interpreter) {
    const {executeCommand} = interpreter;
    interpreter.executeCommand = function(command, stdin, ...rest) {
        input = stdin || this.ctx.state.groupStdin || '';
        return executeCommand.call(this, command, stdin, ...rest).catch(error => {
            if (!error?.syscall)
                throw error;
            return {stdout: '', stderr: `bash: ${error.message}\n`, exitCode: 1};
        });
    };
}

// Left alone, nothing would be printed before the end, and a timeout would lose it all.
function printEachStatement(interpreter, script) {
    const {executeStatement} = interpreter, statements = new Set(script.statements);
    interpreter.executeStatement = function(statement) {
        const done = executeStatement.call(this, statement);
        return !statements.has(statement) ? done : done.then(result => {
            print(result);
            return {stdout: '', stderr: '', exitCode: result.exitCode};
        });
    };
}

// Called for the command line, and again for each `bash -c`, `xargs` and the like inside it.
export function adoptInterpreter(interpreter, script) {
    surviveFileErrors(interpreter);
    if (!outermost) {
        outermost = interpreter;
        printEachStatement(interpreter, script);
    }
    return interpreter;
}
