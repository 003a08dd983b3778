// Rewrites a cell's imports and exports, which the inspector cannot run, as calls of __import.
'use strict';

const acorn = require('./acorn.js');

function declarationsFor(statement, source) {
    const attributes = (statement.attributes ?? []).map(({start, end}) => source.slice(start, end));
    const options = attributes.length ? `, {with: {${attributes}}}` : '';
    const imported = `await __import(${statement.source.raw}${options})`;
    const declarations = statement.specifiers.map(({type, local, imported: name}) => {
        if (type === 'ImportNamespaceSpecifier')
            return `const ${local.name} = ${imported};`;
        return `const {${name ? name.raw ?? name.name : 'default'}: ${local.name}} = ${imported};`;
    });
    return declarations.join(' ') || `void ${imported};`;
}

module.exports = source => {
    const tokens = [], edits = [];
    let program;
    try {
        program = acorn.parse(source, {
            ecmaVersion: 'latest',
            allowImportExportEverywhere: true,
            allowAwaitOutsideFunction: true,
            onToken: tokens,
        });
    } catch {
        return source; // Node says what is wrong with it.
    }
    for (const statement of program.body) {
        const {type, start, end, declaration} = statement;
        const lineBreaks = source.slice(start, end).replace(/[^\n]/g, '');
        if (type === 'ImportDeclaration')
            edits.push({start, end, text: declarationsFor(statement, source) + lineBreaks});
        else if (type.startsWith('Export') && declaration)
            edits.push({start, end: declaration.start, text: ''});
    }
    tokens.forEach(({type, start, end}, at) => {
        const isMember = ['.', '?.'].includes(tokens[at - 1]?.type.label);
        if (type.keyword === 'import' && tokens[at + 1].type.label === '(' && !isMember)
            edits.push({start, end, text: '__import'});
    });
    edits.sort((a, b) => b.start - a.start);
    return edits.reduce((code, {start, end, text}) => code.slice(0, start) + text + code.slice(end),
                        source);
};
