// Node's `console`.
import {performance, process} from '../node/process.js';

import {format, inspect} from './inspect.js';

const counts = new Map(), starts = new Map();
let indent = '';

function log(...values) {
    const text = format(...values);
    process.stdout.write(`${indent ? indent + text.replaceAll('\n', `\n${indent}`) : text}\n`);
}

function drawTable(rows) {
    const widths =
        rows[0].map((_, i) => rows.reduce((most, row) => Math.max(most, row[i].length), 0) + 2);
    const rule = ([left, middle, right]) =>
        left + widths.map(width => '─'.repeat(width)).join(middle) + right;
    const [header, ...body] =
        rows.map(row => `│${row.map((cell, i) => ` ${cell}`.padEnd(widths[i])).join('│')}│`);
    return [rule('┌┬┐'), header, rule('├┼┤'), ...body, rule('└┴┘')].join('\n');
}

function table(data, only) {
    if (Object(data) !== data)
        return log(data);
    const entries =
        data instanceof Map || data instanceof Set ? [...data.entries()] : Object.entries(data);
    const records = entries.map(([, value]) => Object(value) === value ? value : {Values: value});
    const columns = only ?? [...new Set(records.flatMap(record => Object.keys(record)))];
    const cell = (record, name) =>
        name in record ? inspect(record[name], {depth: 0, breakLength: Infinity}) : '';
    const rows = records.map(
        (record, i) => [String(entries[i][0]), ...columns.map(name => cell(record, name))]);
    log(drawTable([['(index)', ...columns], ...rows]));
}

function group(...label) {
    if (label.length)
        log(...label);
    indent += '  ';
}

function timeLog(label = 'default', ...values) {
    log('%s: %sms', label, (performance.now() - starts.get(label)).toFixed(3), ...values);
}

export const console = {
    log,
    info: log,
    debug: log,
    warn: log,
    error: log,
    table,
    group,
    groupCollapsed: group,
    groupEnd: () => void (indent = indent.slice(2)),
    dir: (value, options) => log(inspect(value, options)),
    trace: (...values) => log(new Error(format(...values)).stack.replace('Error', 'Trace')),
    assert(condition, ...values) {
        if (!condition)
            log(values.length ? `Assertion failed: ${format(...values)}` : 'Assertion failed');
    },
    count(label = 'default') {
        counts.set(label, (counts.get(label) ?? 0) + 1);
        log(`${label}: ${counts.get(label)}`);
    },
    countReset: (label = 'default') => void counts.delete(label),
    time: (label = 'default') => void starts.set(label, performance.now()),
    timeLog,
    timeEnd(label = 'default') {
        timeLog(label);
        starts.delete(label);
    },
};
