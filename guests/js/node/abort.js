// AbortController and its signal.
import {setTimeout} from './timers.js';

const named = (name, message) => Object.assign(new Error(message), {name});
let raise;

export class AbortSignal {
    aborted = false;
    reason = undefined;
    #listeners = new Set();

    addEventListener(type, listener) {
        if (type === 'abort')
            this.#listeners.add(listener);
    }

    removeEventListener(type, listener) {
        this.#listeners.delete(listener);
    }

    throwIfAborted() {
        if (this.aborted)
            throw this.reason;
    }

    static timeout(delay) {
        const signal = new AbortSignal();
        const expire = () => raise(signal, named('TimeoutError', 'The operation timed out'));
        setTimeout(expire, delay).unref();
        return signal;
    }

    static abort(reason) {
        const controller = new AbortController();
        controller.abort(reason);
        return controller.signal;
    }

    static any(signals) {
        const signal = new AbortSignal();
        for (const source of signals) {
            source.addEventListener('abort', () => raise(signal, source.reason));
            if (source.aborted)
                raise(signal, source.reason);
        }
        return signal;
    }

    static {
        raise = (signal, reason) => {
            if (signal.aborted)
                return;
            Object.assign(signal, {aborted: true, reason});
            for (const listener of [signal.onabort, ...signal.#listeners])
                listener?.({type: 'abort', target: signal});
        };
    }
}

export class AbortController {
    signal = new AbortSignal();

    abort(reason = named('AbortError', 'This operation was aborted')) {
        raise(this.signal, reason);
    }
}
