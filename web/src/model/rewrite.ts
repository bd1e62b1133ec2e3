// Changes a JSON text so that it means a new value, and leaves the layout of all that stays the same.
import {getNodeValue, parseTree, type Node, type ParseError} from "jsonc-parser";

const LONGEST_LINE = 110;

const isObject = (value: unknown): value is Record<string, unknown> =>
    typeof value === "object" && value !== null && !Array.isArray(value);
const entriesOf = (value: object): [string, unknown][] =>
    Object.entries(value).filter(([, each]) => each !== undefined);

function canonical(value: unknown): string {
    if (Array.isArray(value)) return `[${value.map(canonical).join()}]`;
    return isObject(value)
        ? `{${entriesOf(value)
              .map(([key, each]) => JSON.stringify(key) + canonical(each))
              .sort()
              .join()}}`
        : JSON.stringify(value);
}

function inline(value: unknown): string {
    if (Array.isArray(value)) return `[${value.map(inline).join(", ")}]`;
    return isObject(value)
        ? `{${entriesOf(value)
              .map(([key, each]) => `${JSON.stringify(key)}: ${inline(each)}`)
              .join(", ")}}`
        : JSON.stringify(value);
}

// As init writes it: an entry a line, where it holds objects or is long. `margin` is a line end and the indentation.
function laidOut(value: unknown, margin: string, isTop = false): string {
    const items = Array.isArray(value)
        ? value.map(each => ["", each] as const)
        : isObject(value)
          ? entriesOf(value).map(([key, each]) => [`${JSON.stringify(key)}: `, each] as const)
          : [];
    const fits =
        !isTop && !items.some(([, each]) => isObject(each)) && margin.length + inline(value).length <= LONGEST_LINE;
    if (!items.length || fits) return inline(value);
    const [open, close] = Array.isArray(value) ? "[]" : "{}";
    return `${open}${items.map(([key, each]) => `${margin}  ${key}${laidOut(each, `${margin}  `)}`).join(",")}${margin}${close}`;
}

// An item of the new value, and the one in the text that it comes from.
interface Pair {
    key?: string;
    value: unknown;
    old?: Node;
}

function pairMembers(children: Node[], value: Record<string, unknown>): Pair[] {
    const wanted = new Map(entriesOf(value));
    const kept = children.map(old => ({old, key: String(old.children?.[0]?.value)})).filter(({key}) => wanted.has(key));
    const added = [...wanted.keys()].filter(key => !kept.some(each => each.key === key)).map(key => ({key}));
    return [...kept, ...added].map(each => ({...each, value: wanted.get(each.key)}));
}

function pairItems(children: Node[], values: unknown[]): Pair[] {
    const unused = new Map(children.map(child => [child, canonical(getNodeValue(child))]));
    const take = (old?: Node): Node | undefined => (old && unused.delete(old) ? old : undefined);
    const same = values.map(value => take([...unused].find(([, text]) => text === canonical(value))?.[0]));
    return values.map((value, i) => ({value, old: same[i] ?? take(children[i])}));
}

function rewriteNode(text: string, node: Node, value: unknown, margin: string): string {
    const endOf = (each: Node): number => each.offset + each.length;
    const {children = []} = node;
    const [first, second, last] = [children[0], children[1], children.at(-1)];
    if (canonical(getNodeValue(node)) === canonical(value)) return text.slice(node.offset, endOf(node));
    const pairs =
        node.type === "array" && Array.isArray(value)
            ? pairItems(children, value)
            : node.type === "object" && isObject(value)
              ? pairMembers(children, value)
              : [];
    if (!first || !last || !pairs.length) return laidOut(value, margin, !node.parent);

    const opening = text.slice(node.offset, first.offset);
    const gapBefore = (each: Node): string =>
        text.slice(endOf(children[children.indexOf(each) - 1] ?? each), each.offset);
    const usualGap = second ? gapBefore(last) : `,${opening.slice(1) || " "}`;
    const ownMargin = /\r?\n[ \t]*$/.exec(usualGap)?.[0];
    const items = pairs.map(({key, value: own, old}, i) => {
        const gap = !i ? "" : old && old !== first ? gapBefore(old) : usualGap;
        const inner = old?.type === "property" ? old.children?.[1] : old;
        if (old && inner)
            return gap + text.slice(old.offset, inner.offset) + rewriteNode(text, inner, own, ownMargin ?? margin);
        return (
            gap +
            (key === undefined ? "" : `${JSON.stringify(key)}: `) +
            (ownMargin ? laidOut(own, ownMargin) : inline(own))
        );
    });
    return opening + items.join("") + text.slice(endOf(last), endOf(node));
}

function parse(text: string): Node | undefined {
    const errors: ParseError[] = [];
    const root = parseTree(text.replace(/^\uFEFF/, " "), errors, {disallowComments: true});
    return errors.length ? undefined : root;
}

// An empty text is an empty object. Undefined for anything else that is no object.
export function objectIn(text: string): object | undefined {
    if (!text.trim()) return {};
    return parse(text)?.type === "object" ? (JSON.parse(text.replace(/^\uFEFF/, "")) as object) : undefined;
}

export function rewrite(text: string, value: object): string {
    const root = parse(text);
    const lineEnd = text.includes("\r\n") ? "\r\n" : "\n";
    if (!root) return laidOut(value, lineEnd, true) + lineEnd;
    return text.slice(0, root.offset) + rewriteNode(text, root, value, lineEnd) + text.slice(root.offset + root.length);
}
