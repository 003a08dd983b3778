// The resident that keeps the transpiler warm. It prints each snippet as JavaScript.
'use strict';

const {writeFileSync} = require('fs');
const {answer, nextErrand} = require('../node/errand.js');
const {transpile} = require('./transpile.js');

for (;;) {
    const {source} = nextErrand();
    try {
        writeFileSync(1, transpile(source));
        answer(0);
    } catch (error) {
        // After any other failure, the transpiler's memory is not to be relied on.
        if (!(error instanceof SyntaxError))
            throw error;
        writeFileSync(2, error.message);
        answer(1);
    }
}
