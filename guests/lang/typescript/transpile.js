// Turns a TypeScript file into JavaScript, with a source map in it.
'use strict';

const fs = require('fs');
const {transformSync} = require('./swc.js');

exports.transpile = path => {
    try {
        const {code, map} = transformSync(fs.readFileSync(path, 'utf8').replace(/^\ufeff/, ''), {
            mode: 'transform',
            filename: path,
            sourceMap: true,
            transform: {
                verbatimModuleSyntax: false,
                nativeClassProperties: true,
                noEmptyExport: true,
            },
        });
        const encoded = Buffer.from(map).toString('base64');
        return `${code}\n//# sourceMappingURL=data:application/json;base64,${encoded}\n`;
    } catch (problem) {
        if (!problem.startLine)
            throw problem;
        const place = `${path}:${problem.startLine}:${problem.startColumn + 1}`;
        throw new SyntaxError(`${place}: ${problem.message}\n${problem.snippet ?? ''}`);
    }
};
