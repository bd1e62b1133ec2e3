import {expect} from "@playwright/test";
import {readFileSync} from "node:fs";
import {ask, button, expectRows, rowsOf, SALES, test, write} from "./serving";

const BY_CHANNEL = [
    ["channel", "n"],
    ["phone", "600"],
    ["shop", "600"],
    ["web", "1,200"],
    ["NULL", "600"],
];
const route = page => page.locator(".route");

test("a saved query opens with its answer, route and chart, and downloads", async ({page, open}) => {
    await open();
    await page.getByRole("link", {name: "mix"}).click();
    await expectRows(page, BY_CHANNEL);
    await expect(route(page)).toContainText(/Index.*orders\/all.*ms.*4 rows/);
    await expect(page.getByRole("img", {name: "n by channel"}).locator("rect")).toHaveCount(4);
    await button(page, "Download").click();
    const [download] = await Promise.all([page.waitForEvent("download"), button(page, "CSV").click()]);
    expect(download.suggestedFilename()).toBe("mix.csv");
    expect(readFileSync(await download.path(), "utf8")).toBe("channel,n\nphone,600\nshop,600\nweb,1200\n,600\n");
});

test("the editor completes names, and marks a mistake before it is run", async ({page, open}) => {
    await open();
    await expect(page.getByRole("complementary").getByText("staff")).toBeVisible();
    const editor = page.getByRole("textbox", {name: "SQL"});
    await editor.pressSequentially("FROM sal");
    await page.getByRole("option", {name: /^sales/}).click();
    await editor.pressSequentially(" SELECT chan");
    await page.getByRole("option", {name: /^channel/}).click();
    await expect(editor).toHaveText("FROM sales SELECT channel");
    await write(page, "SELECT '🙂',\n  '🙂', prize FROM sales");
    await expect(page.locator(".cm-lintRange-error")).toHaveText("prize");
    await page.keyboard.press("Control+Enter");
    await expect(page.getByRole("alert")).toContainText(/prize.*line 2/s);
});

test("parameters are inputs, and their values stay values", async ({page, open}) => {
    await open();
    await ask(
        page,
        "-- $since = DATE '2024-03-01'\n-- $channel = 'web'\nSELECT count(*) AS n FROM sales WHERE ts >= $since AND channel = $channel",
    );
    const count = (since, channel) => [
        ["n"],
        [String(SALES.filter(sale => sale.ts >= since && sale.channel === channel).length)],
    ];
    await expectRows(page, count("2024-03-01", "web"));
    await page.getByLabel("since").fill("2024-02-10");
    await page.getByLabel("channel", {exact: true}).fill("shop");
    await page.keyboard.press("Enter");
    await expectRows(page, count("2024-02-10", "shop"));
    await page.getByLabel("channel", {exact: true}).fill("' OR true --");
    await page.keyboard.press("Enter");
    await expectRows(page, [["n"], ["0"]]);
});

test("cancel stops the query on the server", async ({page, open}) => {
    await open();
    await ask(page, "SELECT max(hash(n)) FROM range(1000000000000) AS t(n)");
    await button(page, "Cancel").click();
    await expect(page.getByText("The query was cancelled")).toBeVisible();
    const history = () =>
        page.evaluate(async () =>
            (await fetch("files/shop/history.csv", {headers: {"Cuboidfs-Client": "test"}})).text(),
        );
    await expect.poll(history).toMatch(/range\(1000000000000\).*cancel/);
});

test("the grid holds 100,000 rows with all their digits, and is worked by keyboard", async ({page, open}) => {
    await open();
    await ask(page, "SELECT n, 9007199254740993 + 2 * n AS big FROM range(150000) t(n) ORDER BY n");
    await expect(route(page)).toContainText("the first 100,000 rows");
    await expect.poll(async () => (await rowsOf(page))[1]).toEqual(["0", "9,007,199,254,740,993"]);
    await page.getByRole("grid").press("End");
    await expect(page.getByRole("gridcell", {name: "99,999"})).toBeInViewport();
    expect((await rowsOf(page)).length).toBeLessThan(60);
    await page.getByRole("grid").press("Home");
    await page.keyboard.press("s");
    await page.keyboard.press("s");
    await expect.poll(async () => (await rowsOf(page))[1]?.[0]).toBe("99,999");
});

test("the chart fits the result", async ({page, open}) => {
    await open();
    for (const [sql, kind] of [
        ["SELECT ts::DATE AS day, channel, sum(price) FROM sales GROUP BY ALL", "line"],
        ["SELECT qty, sum(price) FROM sales GROUP BY ALL", "columns"],
        ["SELECT channel, country, sum(price) FROM sales JOIN stores USING (store) GROUP BY ALL", "bars"],
        ["SELECT price, qty FROM sales", "dots"],
        ["SELECT price FROM sales", "histogram"],
    ]) {
        await ask(page, sql);
        await page.getByRole("tab", {name: "Chart"}).click();
        await expect(page.locator(`[data-kind=${kind}] svg`)).toBeVisible();
    }
    await ask(page, "SELECT count(*) AS n FROM sales");
    await expect(page.getByRole("definition")).toHaveText("3,000");
});

test("a miss says why, and the change that it offers makes it hit", async ({page, open}) => {
    await open();
    await ask(page, "SELECT qty, max(price) AS top FROM sales GROUP BY 1 ORDER BY 1");
    await expect(route(page)).toContainText("Source");
    const before = await rowsOf(page);
    await expect(page.getByRole("note")).toContainText(/orders\/all.*qty/);
    await button(page, "Make it hit").click();
    await expect(page.locator(".diff .added").filter({hasText: "max(price)"})).toBeVisible();
    await button(page, "Accept").click();
    await button(page, "Close").click();
    await expect(async () => {
        await button(page, "Run").click();
        await expect(route(page)).toContainText("Index", {timeout: 500});
    }).toPass();
    await expectRows(page, before);
});

test("a query is saved as a plain file, and never over someone else's edit", async ({page, open, server}) => {
    await open();
    const editor = page.getByRole("textbox", {name: "SQL"});
    await write(page, "SELECT 1 AS one");
    await page.keyboard.press("Control+s");
    await page.getByLabel("Name").fill("orders/mix");
    await page.keyboard.press("Enter");
    await expect(page.getByRole("alert")).toContainText("exists already");
    await page.getByLabel("Name").fill("one");
    await page.keyboard.press("Enter");
    await expect(page.getByRole("heading", {name: "one"})).toBeVisible();
    expect(server.read("one.sql")).toBe("SELECT 1 AS one\n");
    server.put("one.sql", "SELECT 2 AS two\r\n");
    await write(page, "SELECT 3 AS three");
    await button(page, "Save").click();
    await button(page, "Put my edits on theirs").click();
    await expect(page.getByRole("alert")).toContainText("You both changed the same lines");
    expect(server.read("one.sql")).toBe("SELECT 2 AS two\r\n");
    await button(page, "Take theirs").click();
    await expect(editor).toContainText("two");
    await editor.press("Control+End");
    await editor.pressSequentially("-- mine");
    await page.keyboard.press("Control+s");
    await expect.poll(() => server.read("one.sql")).toBe("SELECT 2 AS two\r\n-- mine");
    await button(page, "More").click();
    await button(page, "Delete…").click();
    await button(page, "Delete").click();
    await expect(page.getByRole("heading", {name: "New query", exact: true})).toBeVisible();
    expect(() => server.read("one.sql")).toThrow(/ENOENT/);
});

test("the profile shows the operators of either engine", async ({page, open}) => {
    await open();
    const flame = page.getByRole("group", {name: "Flame graph"});
    await ask(page, "SELECT channel, count(*) FROM sales GROUP BY 1");
    await page.getByRole("tab", {name: "Profile"}).click();
    await expect(flame).toContainText(/scan cuboids.*4 rows/);
    await ask(page, "SELECT qty::VARCHAR, count(*) FROM sales GROUP BY 1");
    await expect(flame).toContainText(/hash group by.*7 rows.*table scan.*3,000 rows/);
});

test("what is typed during a save, or replaced by a link, is kept", async ({page, open, server}) => {
    await open("#/shop/ask?file=orders/mix.sql");
    await write(page, "SELECT 1");
    await page.route("**/mix.sql", async route => {
        if (route.request().method() === "PUT") await page.keyboard.type("23");
        await route.continue();
    });
    await page.keyboard.press("Control+s");
    await expect.poll(() => server.read("orders/mix.sql")).toBe("SELECT 1");
    await expect(page.getByRole("heading", {name: "mix edited"})).toBeVisible();
    await expect(page.getByRole("textbox", {name: "SQL"})).toHaveText("SELECT 123");
    await page.getByRole("link", {name: "New query"}).click();
    await expect(page.getByRole("heading", {name: "New query", exact: true})).toBeVisible();
    await write(page, "SELECT 'not run yet'");
    await page.goto(`${server.url}#/shop/ask?sql=FROM+sales`);
    await expect(page.getByRole("link", {name: "not run yet"})).toBeVisible();
});

test("the grid sorts infinities and intervals by their values", async ({page, open}) => {
    await open();
    await ask(
        page,
        "SELECT f::DOUBLE AS f, i::INTERVAL AS i FROM (VALUES ('nan', '2 days'), ('5', '1 month'), ('inf', '10 days'), ('-3', '-1 hour')) t(f, i)",
    );
    for (const [i, name, wanted] of [
        [0, "f", ["-3", "5", "inf", "nan"]],
        [1, "i", ["-01:00:00", "2 days", "10 days", "1 month"]],
    ]) {
        await page.getByRole("columnheader", {name}).click();
        await expect.poll(async () => (await rowsOf(page)).slice(1).map(row => row[i])).toEqual(wanted);
    }
});
