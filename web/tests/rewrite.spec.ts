import {expect, test} from "@playwright/test";
import {rewrite} from "../src/model/rewrite";

test("an edit keeps the layout around it", () => {
    for (const [text, value, wanted] of [
        ['{ "a" : 1.50,"b":[1,2] }', {b: [1, 2, 3], a: 1.5}, '{ "a" : 1.50,"b":[1,2,3] }'],
        [
            '{\r\n    "a": [\r\n        "x"\r\n    ]\r\n}\r\n',
            {a: ["x", "y"]},
            '{\r\n    "a": [\r\n        "x",\r\n        "y"\r\n    ]\r\n}\r\n',
        ],
        ['\uFEFF{"a": ["x", "y", "z"], "b": 1}', {a: ["y"], b: undefined}, '\uFEFF{"a": ["y"]}'],
        ['{"j": [{"t":"a"}, {"t" : "b"}]}', {j: [{t: "b"}]}, '{"j": [{"t" : "b"}]}'],
        ["", {indexes: {a: {dimensions: ["x"]}}}, '{\n  "indexes": {\n    "a": {"dimensions": ["x"]}\n  }\n}\n'],
    ])
        expect(rewrite(text, value)).toBe(wanted);
});

test("any text can be made to mean any value", () => {
    let seed = 1;
    const below = most => (seed = (seed * 48271) % 2147483647) % most;
    const items = depth => Array.from({length: below(4)}, () => value(depth + 1));
    const object = depth => Object.fromEntries(items(depth).map(item => [["a", "b", 'c"', "7"][below(4)], item]));
    const value = depth =>
        [() => below(3), () => ["x", ",]", null][below(3)], () => items(depth), () => object(depth)][
            below(depth < 3 ? 4 : 2)
        ]();
    for (let round = 0; round < 2000; round++) {
        const [before, after] = [object(0), object(0)];
        const text = JSON.stringify(before, null, [0, 2, "\t"][below(3)]);
        if (rewrite(text, before) !== text) throw new Error(`${text} was changed for nothing`);
        expect(JSON.parse(rewrite(text, after))).toEqual(after);
    }
});
