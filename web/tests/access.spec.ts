import {expect} from "@playwright/test";
import {createServer} from "node:http";
import {ask, button, csv, expectRows, logIn, SALES, STORES, test} from "./serving";

test("logging in and out; the cookie is out of a script's reach, and worthless afterwards", async ({
    page,
    server,
    context,
}) => {
    await page.goto(server.url);
    await logIn(page, "boss", "wrong");
    await expect(page.getByRole("alert")).toContainText("authentication failed");
    await logIn(page, "boss");
    await button(page, "Account").click();
    const cookies = await context.cookies();
    expect(cookies).toMatchObject([{httpOnly: true, sameSite: "Strict"}]);
    await button(page, "Log out").click();
    await expect(button(page, "Log in")).toBeVisible();
    await context.addCookies(cookies);
    await page.reload();
    await expect(button(page, "Log in")).toBeVisible();
});

test("a login that ends loses no edit", async ({page, open, server}) => {
    await open();
    await page.getByRole("textbox", {name: "SQL"}).fill("SELECT 42 AS kept");
    server.setPassword("boss", "another one");
    await page.keyboard.press("Control+Enter");
    await expect(page.getByText("Your login has ended")).toBeVisible();
    await logIn(page, "boss", "another one");
    await button(page, "Run").click();
    await expectRows(page, [["kept"], ["42"]]);
});

test("another site can neither write nor frame the workbench", async ({page, open, server, context}) => {
    await open();
    const site = createServer((_, reply) =>
        reply.writeHead(200, {"Content-Type": "text/html"}).end(`<iframe src="${server.url}"></iframe>
        <form method="post" enctype="text/plain" action="${server.url}api/v1/projects/shop/query"><input name='{"sql": "SELECT 1 --' value='"}'><button>Go</button></form>`),
    );
    await new Promise(resolve => site.listen(0, "127.0.0.1", resolve));
    const other = await context.newPage();
    await other.goto(`http://127.0.0.1:${site.address().port}/`);
    await expect(other.frameLocator("iframe").getByRole("banner")).toHaveCount(0);
    const write = url =>
        fetch(`${url}files/shop/x.sql`, {
            method: "PUT",
            body: "SELECT 1",
            credentials: "include",
            headers: {"Cuboidfs-Client": "x"},
        }).then(
            () => "sent",
            () => "refused",
        );
    expect(await other.evaluate(write, server.url)).toBe("refused");
    expect(() => server.read("x.sql")).toThrow(/ENOENT/);
    const [reply] = await Promise.all([other.waitForResponse(/query$/), button(other, "Go").click()]);
    expect(reply.status()).toBe(403);
    expect(await page.evaluate(write, server.url)).toBe("sent");
    site.close();
});

test("a restricted reader sees only what the rules give", async ({page, open, server}) => {
    await open("#/shop/operate", "clerk");
    await expect(page.getByText("This page is not open to you")).toBeVisible();
    await expect(page.getByRole("navigation").getByRole("link")).toHaveText(["Ask", "Explore"]);
    await page.getByRole("link", {name: "Ask", exact: true}).click();
    await page.locator("summary", {hasText: "sales"}).click();
    await expect(page.getByRole("complementary")).toContainText("qty");
    await expect(page.getByRole("complementary")).not.toContainText(/price|stores|staff/);
    await ask(page, "SELECT channel, count(*) AS n FROM sales WHERE qty >= 0 GROUP BY 1");
    await expectRows(page, [
        ["channel", "n"],
        ["web", "1,200"],
    ]);
    await expect(button(page, "Make it hit")).toHaveCount(0);
    await page.getByRole("tab", {name: "Profile"}).click();
    await expect(page.getByRole("group", {name: "Flame graph"})).toContainText("table scan");
    await expect(page.getByRole("tabpanel")).not.toContainText("rows");
    await page.keyboard.press("Control+s");
    await page.getByLabel("Name").fill("web");
    await page.keyboard.press("Enter");
    await expect(page.getByRole("link", {name: "web mine"})).toBeVisible();
    expect(server.read("~clerk/web.sql")).toContain("qty >= 0");
    await page.getByRole("link", {name: "Explore"}).click();
    await expect(page.getByRole("complementary").locator("label")).toHaveText(["rows", "day", "channel"]);
    await expect(page.locator(".route")).toContainText("Index");
});

const MARKUP = `<img src=x onerror="alert('1')">`;

test.describe(() => {
    const quoted = `"${MARKUP.replaceAll('"', '""')}"`;
    const folder = "<b onclick=x>m";
    test.use({
        files: {
            "project.json": JSON.stringify({format: 2, tables: {"<i>t": {path: "t.csv", description: MARKUP}}}),
            "t.csv": `${quoted},n\n${quoted},1\n</svg><script>alert(2)</script>,2\n`,
            [`${folder}/model.json`]: JSON.stringify({
                fact: "<i>t",
                description: MARKUP,
                dimensions: [MARKUP],
                measures: {"<u>sum": "sum(n)"},
            }),
            [`${folder}/indexes.json`]: JSON.stringify({indexes: {all: {dimensions: [MARKUP]}}}),
            "<s>q.sql": `SELECT ${quoted}, n FROM "<i>t" ORDER BY n`,
        },
    });

    test("markup in values and names stays text on every screen", async ({page, open}) => {
        const expectText = async (place = page.getByRole("main")) => {
            await expect(place).toContainText(MARKUP);
            await expect(page.locator("body :is(img[src=x], script, b, u, s, i:not(.legend i))")).toHaveCount(0);
        };
        await open();
        await page.getByRole("link", {name: "<s>q"}).click();
        await expectText(page.locator(".figure"));
        await page.getByRole("link", {name: "Explore"}).click();
        await button(page, "Add a filter").click();
        await button(page.locator(".menu"), MARKUP).click();
        await page.getByRole("dialog").getByRole("checkbox", {name: MARKUP}).check();
        await button(page, "Apply").click();
        await expectRows(page, [
            [MARKUP, "<u>sum"],
            [MARKUP, "1"],
        ]);
        await expect(page.locator(".route")).toContainText("Index");
        await expectText();
        await page.getByRole("link", {name: "Model", exact: true}).click();
        await expectText(page.locator(".paper"));
        await page.getByRole("link", {name: "<i>t"}).click();
        await expectText(page.getByRole("grid"));
        await page.getByRole("link", {name: "Operate"}).click();
        await expect(page.getByRole("region", {name: "Latest queries"})).toContainText("<img src=x");
        await expect(page.locator("body img[src=x]")).toHaveCount(0);
    });
});

test.describe(() => {
    test.use({files: {}});

    test("an empty workspace leads from files to a first chart", async ({page, open, server}) => {
        await open();
        const file = (name, text) => ({name, mimeType: "text/csv", buffer: Buffer.from(text)});
        await page.getByLabel("Data files").setInputFiles([file("sales.csv", csv(SALES)), file("stores.csv", STORES)]);
        await page.getByLabel("Project's name").fill("shop");
        await button(page, "Create the project").click();
        await expect(page.getByRole("heading", {name: "shop is ready"})).toBeVisible();
        await button(page, "See a first chart").click();
        await expect(page.locator("[data-kind=line] svg")).toBeVisible();
        await expect(page.getByRole("checkbox", {name: "country"})).toBeVisible();
        expect(server.read("uploads/stores.csv")).toBe(STORES);
    });
});

test("the first page is under 300 KB, and no screen is wider than a narrow window", async ({page, open}) => {
    await page.setViewportSize({width: 380, height: 700});
    await open();
    await expect(page.getByRole("textbox", {name: "SQL"})).toBeVisible();
    const bytes = await page.evaluate(() =>
        performance.getEntries().reduce((total, entry) => total + (entry.transferSize ?? 0), 0),
    );
    expect(bytes).toBeGreaterThan(50_000);
    expect(bytes).toBeLessThan(300_000);
    for (const [name, sign] of [
        ["Explore", ".grid"],
        ["Model", ".paper"],
        ["Operate", ".timeline"],
    ]) {
        await page.getByRole("link", {name, exact: true}).click();
        await expect(page.locator(sign)).toBeVisible();
        expect(
            await page.evaluate(
                () =>
                    [...document.querySelectorAll("html, main, .page")].filter(
                        each => each.scrollWidth > each.clientWidth,
                    ).length,
            ),
        ).toBe(0);
    }
});
