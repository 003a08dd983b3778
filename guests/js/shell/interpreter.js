// Makes just-bash's interpreter, which is written for files in memory, behave as a process does.
import {process} from '../node/process.js';

import {decodeBytes, decodeIfUtf8, encode} from './bytes.js';

let outermost = null, input = '';

export const currentDirectory = () => outermost?.ctx.state.cwd ?? process.cwd();
export const pipedInput = () => input;

// What /dev/stdin reads: set for a pipe, and again once a command's redirections are known.
export function setInput(bytes) {
    input = bytes || '';
}

export function print({stdout, stderr, stdoutKind, stdoutEncoding}) {
    const isBytes = stdoutKind ? stdoutKind === 'bytes' : stdoutEncoding === 'binary';
    if (stdout)
        process.stdout.write(encode(isBytes ? decodeBytes(stdout) : decodeIfUtf8(stdout)));
    if (stderr)
        process.stderr.write(encode(decodeIfUtf8(stderr)));
}

// Left alone, a redirection that the kernel refuses would end the whole script.
function surviveFileErrors(interpreter) {
    const {executeCommand} = interpreter;
    interpreter.executeCommand = function(command, stdin, ...rest) {
        setInput(stdin || this.ctx.state.groupStdin);
        return executeCommand.call(this, command, stdin, ...rest).catch(error => {
            if (!error?.syscall)
                throw error;
            return {stdout: '', stderr: `bash: ${error.message}\n`, exitCode: 1};
        });
    };
}

// Adds the statements and pipelines whose output no pipe, redirection or caller can take.
function addUncaptured(found, statements = []) {
    for (const statement of statements) {
        found.add(statement);
        for (const pipeline of statement.pipelines) {
            found.add(pipeline);
            const [command, piped] = pipeline.commands;
            if (!command || piped || command.redirections?.length || command.type === 'FunctionDef')
                continue;
            for (const part of [command, ...command.clauses ?? [], ...command.items ?? []])
                for (const list of [part.condition, part.body, part.elseBody].filter(Array.isArray))
                    addUncaptured(found, list);
        }
    }
    return found;
}

// Left alone, nothing would be printed before the end, and a timeout would lose it all.
function printEarly(interpreter, script) {
    const uncaptured = addUncaptured(new Set(), script.statements);
    for (const name of ['executeStatement', 'executePipeline']) {
        const execute = interpreter[name];
        interpreter[name] = function(node) {
            const done = execute.call(this, node);
            return !uncaptured.has(node) ? done : done.then(result => {
                print(result);
                return {stdout: '', stderr: '', exitCode: result.exitCode};
            });
        };
    }
}

// Called for the command line, and again for each `bash -c`, `xargs` and the like inside it.
export function adoptInterpreter(interpreter, script) {
    surviveFileErrors(interpreter);
    if (!outermost) {
        outermost = interpreter;
        printEarly(interpreter, script);
    }
    return interpreter;
}
