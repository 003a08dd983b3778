// just-bash's commands call any file that they cannot use missing. This restores the reason.
import path from 'path-browserify';

const MISSING = /^(\S+: )(.+): No such file or directory$/gm;
const lastErrors = new Map();

export function rememberFailures(files) {
    for (const name of ['readFile', 'readFileBytes', 'readFileBuffer', 'writeFile', 'stat']) {
        const call = files[name];
        files[name] = (file, ...rest) => call(file, ...rest).catch(error => {
            lastErrors.set(file, error);
            throw error;
        });
    }
    return files;
}

export function reasonOf(error) {
    const reason = error?.syscall && /: ([^,]+)/.exec(error.message)[1];
    return reason && reason[0].toUpperCase() + reason.slice(1);
}

export function withRealErrors(result, cwd) {
    if (!result.stderr)
        return result;
    const stderr = result.stderr.replace(MISSING, (line, command, name) => {
        const reason = reasonOf(lastErrors.get(path.resolve(cwd, name)));
        return reason ? `${command}${name}: ${reason}` : line;
    });
    return {...result, stderr};
}
