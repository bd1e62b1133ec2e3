// The program as a server on a small project, and a browser that is logged in to it.
import {test as base, expect} from "@playwright/test";
import {execFileSync, spawn} from "node:child_process";
import {once} from "node:events";
import {cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync} from "node:fs";
import {tmpdir} from "node:os";
import {dirname, join} from "node:path";

export const PASSWORD = "correct horse";
export const SALES = Array.from({length: 3000}, (_, id) => ({
    id,
    ts: new Date(Date.UTC(2024, 0, 1, 0, 43 * id)).toISOString().slice(0, 19).replace("T", " "),
    channel: ["web", "shop", "phone", "web", ""][id % 5],
    store: id % 4,
    qty: id % 7,
    price: (id % 97) + 0.25,
}));
export const csv = rows => [Object.keys(rows[0]), ...rows.map(Object.values)].join("\n") + "\n";
export const STORES = "store,country,city\n0,CH,Bern\n1,Côte d'Ivoire,Abidjan\n2,CH,Basel\n3,DE,Ulm\n";

// Laid out by hand, unlike anything that the program writes.
export const MODEL = `{
\t"fact" : "sales",
\t"joins": [ {"table": "stores", "on": "sales.store = stores.store"} ],
\t"computed": {"day": "CAST(ts AS DATE)"},

\t"dimensions": ["day","channel","country"],
\t"measures": {
\t\t"revenue": "sum(price)"
\t},
\t"segments": {"column": "ts", "every": "month"}
}
`;

const FILES = {
    "project.json": JSON.stringify({
        format: 2,
        tables: {
            sales: {path: "data/sales", columns: {price: "DECIMAL(9,2)"}},
            stores: {path: "data/stores.csv"},
            staff: {path: "data/staff.csv"},
        },
    }),
    "acl.json": JSON.stringify({
        rules: [{groups: ["web-team"], table: "sales", rows: "channel = 'web'", hide_columns: ["price"]}],
    }),
    "data/sales/all.csv": csv(SALES),
    "data/sales/notes.docx": "no data",
    "data/stores.csv": STORES,
    "data/staff.csv": "name,shop\nana,0\nben,1\ncleo,2\ndan,3\n",
    "orders/model.json": MODEL,
    "orders/indexes.json": '{"indexes": {"all": {"dimensions": ["day", "channel", "country"]}}}\n',
    "orders/mix.sql": "SELECT channel, count(*) AS n FROM sales GROUP BY 1 ORDER BY 1\n",
};

const run = (words, input = "") => execFileSync(process.env.PROGRAM, words, {input, stdio: "pipe"});

function put(path, text) {
    mkdirSync(dirname(path), {recursive: true});
    writeFileSync(path, text);
}

export async function logIn(page, name, password = PASSWORD) {
    await page.getByLabel("Name").fill(name);
    await page.getByLabel("Password").fill(password);
    await page.keyboard.press("Enter");
}

export async function write(page, text, name = "SQL") {
    await page.getByRole("textbox", {name}).press("Control+a");
    await page.keyboard.insertText(text);
}

export async function ask(page, sql) {
    await write(page, sql);
    await page.keyboard.press("Control+Enter");
}

export const button = (within, name) => within.getByRole("button", {name, exact: true});
export const rowsOf = page =>
    page
        .getByRole("grid")
        .getByRole("row")
        .evaluateAll(rows => rows.map(row => [...row.children].map(cell => cell.textContent)));
export const expectRows = (page, rows) => expect.poll(() => rowsOf(page)).toEqual(rows);

export const test = base.extend({
    template: [
        // eslint-disable-next-line no-empty-pattern -- Playwright reads the pattern
        async ({}, use) => {
            const folder = mkdtempSync(join(tmpdir(), "cuboidfs-web-"));
            run(["user", "add", folder, "boss", "--admin"], `${PASSWORD}\n`);
            run(["user", "add", folder, "clerk", "--group", "web-team"], `${PASSWORD}\n`);
            await use(folder);
            rmSync(folder, {recursive: true});
        },
        {scope: "worker"},
    ],
    files: [FILES, {option: true}],
    isNode: [false, {option: true}],
    server: async ({template, files, isNode}, use) => {
        const workspace = mkdtempSync(join(tmpdir(), "cuboidfs-web-"));
        cpSync(template, workspace, {recursive: true});
        for (const [path, text] of Object.entries(files)) put(join(workspace, "shop", path), text);
        if (files["project.json"]) run(["build", workspace]);
        const options = isNode ? `http=0,node=first,store=${workspace}/.store` : "http=0";
        const daemon = spawn(process.env.PROGRAM, ["serve", "-o", options, workspace]);
        const ended = once(daemon, "exit");
        let log = "";
        for (const stream of [daemon.stdout, daemon.stderr]) stream.on("data", bytes => (log += bytes));
        await expect.poll(() => log, {intervals: [20]}).toMatch(/Listening on http.*:\d+/);
        await use({
            url: `http://127.0.0.1:${/Listening on http.*:(\d+)/.exec(log)[1]}/`,
            read: path => readFileSync(join(workspace, "shop", path), "utf8"),
            put: (path, text) => put(join(workspace, "shop", path), text),
            setPassword: (name, password) => {
                run(["user", "remove", workspace, name]);
                run(["user", "add", workspace, name, "--admin"], `${password}\n`);
            },
        });
        daemon.kill();
        expect((await ended)[0], log).toBe(0);
        rmSync(workspace, {recursive: true});
    },
    // Any script error, breach of the content policy or request to another host fails the test.
    open: async ({page, server}, use) => {
        const faults = [];
        page.on("pageerror", error => faults.push(error.message));
        page.on("console", message => /Content Security|Trusted/i.test(message.text()) && faults.push(message.text()));
        page.on(
            "request",
            request =>
                request
                    .url()
                    .replace(/^blob:/, "")
                    .startsWith(server.url) || faults.push(request.url()),
        );
        await use(async (address = "", user = "boss") => {
            await page.goto(server.url + address);
            await logIn(page, user);
            await expect(button(page, "Account")).toHaveText(user);
        });
        expect(faults).toEqual([]);
    },
});
