// QuickJS has no Intl. Scripts lean on these two, so they behave as in US English.
import {defineHidden} from '../node/globals.js';

const compare = (a, b) => a < b ? -1 : a > b ? 1 : 0;
const NUMBER_WIDTH = 30;

function localeCompare(other, locales, {numeric, sensitivity = 'variant'} = {}) {
    const [a, b] = [this, other].map(value => {
        const text = String(value).normalize('NFD');
        return numeric ? text.replace(/\d+/g, digits => digits.padStart(NUMBER_WIDTH, '0')) : text;
    });
    const lettersOf = text => text.toLowerCase().replace(/\p{M}/gu, '');
    const heedsAccents = sensitivity === 'variant' || sensitivity === 'accent';
    const heedsCase = sensitivity === 'variant' || sensitivity === 'case';
    // Letters count first, then accents; last, lower case comes before upper case.
    return compare(lettersOf(a), lettersOf(b)) ||
           (heedsAccents && compare(a.toLowerCase(), b.toLowerCase())) ||
           (heedsCase ? compare(b, a) : 0);
}

const grouped = digits => digits.replace(/\B(?=(\d{3})+$)/g, ',');

function toLocaleString(locales, options = {}) {
    const {style = 'decimal', currency, useGrouping = true} = options;
    if (!Number.isFinite(+this))
        return String(this).replace('Infinity', '∞');
    const [fewest, most] = {decimal: [0, 3], currency: [2, 2], percent: [0, 0]}[style] ?? [0, 3];
    const {minimumFractionDigits: min = Math.min(fewest, options.maximumFractionDigits ?? fewest)} =
        options;
    const {maximumFractionDigits: max = Math.max(min, most)} = options;
    const size = Math.abs(style === 'percent' ? this * 100 : this);
    const [whole, fraction = ''] = (size < 1e21 ? size.toFixed(max) : `${BigInt(size)}`).split('.');
    const kept = fraction.replace(/0+$/, '').padEnd(min, '0');
    const symbol = {USD: '$', EUR: '€', GBP: '£'}[currency] ?? `${currency}\u00a0`;
    return (this < 0 ? '-' : '') + (style === 'currency' ? symbol : '') +
           (useGrouping ? grouped(whole) : whole) + (kept && `.${kept}`) +
           (style === 'percent' ? '%' : '');
}

defineHidden(String.prototype, {localeCompare});
defineHidden(Number.prototype, {toLocaleString});
defineHidden(BigInt.prototype, {
    toLocaleString() {
        return grouped(this.toString());
    },
});
