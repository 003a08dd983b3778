// The globals that just-bash expects as it loads.
import '../node/globals.js';

import {Buffer} from '../node/buffer.js';
import {process} from '../node/process.js';

// The logger inside `file` then asks for no terminal, and finds nothing to log to.
process.browser = true;
globalThis.console = {};
// For the CommonJS packages inside `yq`.
globalThis.require = name => ({process, buffer: {Buffer}})[name];
