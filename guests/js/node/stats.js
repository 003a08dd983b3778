// What fs says about a file.
const [TYPE_MASK, FOLDER, FILE, LINK] = [0o170000, 0o40000, 0o100000, 0o120000];

class Typed {
    #type;

    constructor(type) {
        this.#type = type & TYPE_MASK;
    }

    static {
        const types = {
            isFile: FILE,
            isDirectory: FOLDER,
            isSymbolicLink: LINK,
            isCharacterDevice: 0o20000,
            isBlockDevice: 0o60000,
            isFIFO: 0o10000,
            isSocket: 0o140000,
        };
        for (const [name, type] of Object.entries(types))
            this.prototype[name] = function() {
                return this.#type === type;
            };
    }
}

export class Stats extends Typed {
    constructor([dev, ino, mode, nlink, size, atimeMs, mtimeMs, ctimeMs]) {
        super(mode);
        Object.assign(this, {dev, ino, mode, nlink, size, atimeMs, mtimeMs, ctimeMs});
    }

    get atime() {
        return new Date(this.atimeMs);
    }

    get mtime() {
        return new Date(this.mtimeMs);
    }

    get ctime() {
        return new Date(this.ctimeMs);
    }
}

export class Dirent extends Typed {
    constructor(name, type, parentPath) {
        super(type);
        Object.assign(this, {name, parentPath, path: parentPath});
    }
}
