import {expect} from "@playwright/test";
import {button, expectRows, rowsOf, SALES, test} from "./serving";

const COUNTRIES = ["CH", "Côte d'Ivoire", "CH", "DE"];
const revenue = keeps =>
    SALES.filter(keeps)
        .reduce((total, {price}) => total + price, 0)
        .toLocaleString("en", {minimumFractionDigits: 2});
const box = (page, name) => page.getByRole("checkbox", {name, exact: true});

test("measures are split, filtered and pivoted from an index, and the link reopens the view", async ({page, open}) => {
    await open("#/shop/explore");
    await expect(page.getByRole("img", {name: "revenue by day"}).locator("svg")).toBeVisible();
    await button(page, "day").click();
    await button(page, "By month").click();
    await button(page, "Add to columns").click();
    await button(page, "country").click();
    await button(page, "Add a filter").click();
    await button(page, "channel").click();
    await box(page, "web").check();
    await box(page, "Leave these out").check();
    await button(page, "Apply").click();
    const countries = ["CH", "Côte d'Ivoire", "DE"];
    const wanted = [
        ["day (month)", ...countries],
        ...["2024-01", "2024-02", "2024-03"].map(month => [
            `${month}-01`,
            ...countries.map(country =>
                revenue(
                    sale => sale.ts.startsWith(month) && sale.channel !== "web" && COUNTRIES[sale.store] === country,
                ),
            ),
        ]),
    ];
    await expectRows(page, wanted);
    await expect(page.locator(".route")).toContainText("Index");
    const other = await page.context().newPage();
    await other.goto(page.url());
    await expectRows(other, wanted);
    await page.getByRole("link", {name: "Open as SQL"}).click();
    await expect(page.getByRole("textbox", {name: "SQL"})).toContainText('MEASURE("revenue")');
});

test("a row or a bar is drilled into, and Back returns", async ({page, open}) => {
    await open(
        `#/shop/explore?view=${encodeURIComponent('{"model":"orders","measures":["revenue"],"rows":[{"name":"country"}]}')}`,
    );
    await page.getByRole("gridcell", {name: "Côte d'Ivoire"}).click();
    await button(page.getByRole("dialog"), "channel").click();
    await expect.poll(() => rowsOf(page)).toContainEqual(["NULL", revenue(sale => sale.store === 1 && !sale.channel)]);
    await page.locator("rect.drills").filter({hasText: "NULL"}).click();
    await button(page.getByRole("dialog"), "day (month)").click();
    await expect
        .poll(() => rowsOf(page))
        .toContainEqual([
            "2024-02-01",
            revenue(sale => sale.store === 1 && !sale.channel && sale.ts.startsWith("2024-02")),
        ]);
    await expect(page.locator(".route")).toContainText("Index");
    await page.goBack();
    await expect(page.getByRole("columnheader", {name: "channel"})).toBeVisible();
});

test("a range has both its ends, and a link to what is gone says so", async ({page, open, server}) => {
    await open("#/shop/explore");
    await box(page, "day").uncheck();
    await button(page, "Add a filter").click();
    await button(page, "day").click();
    await page.getByLabel("From").fill("2024-02-03");
    await page.getByLabel("To, inclusive").fill("2024-02-05");
    await button(page, "Apply").click();
    await expect(page.getByRole("definition")).toHaveText(
        revenue(sale => sale.ts >= "2024-02-03" && sale.ts < "2024-02-06"),
    );
    await page.goto(
        `${server.url}#/shop/explore?view=${encodeURIComponent('{"model":"orders","filters":[{"name":"colour","values":["red"]}]}')}`,
    );
    await expect(page.getByRole("alert")).toContainText("colour, which is gone");
});

test.describe(() => {
    const rows = Array.from(
        {length: 102_000},
        (_, i) => `${Math.floor(i / 3)},${["NULL", "", "b"][i % 3]},0.013114189588902203\n`,
    );
    test.use({
        files: {
            "project.json": JSON.stringify({format: 2, tables: {t: {path: "t.csv", columns: {share: "DOUBLE"}}}}),
            "t.csv": `customer,shop,share\n${rows.join("")}`,
            "m/model.json": JSON.stringify({fact: "t", dimensions: ["customer", "shop", "share"]}),
        },
    });
    const address = view =>
        `#/shop/explore?view=${encodeURIComponent(JSON.stringify({model: "m", measures: ["count(*)"], ...view}))}`;

    test("a float is filtered exactly, no two bars are one, and a result that is cut is not pivoted", async ({
        page,
        open,
        server,
    }) => {
        await open(address({rows: [{name: "shop"}], filters: [{name: "share", values: ["0.013114189588902203"]}]}));
        await expect(page.getByRole("gridcell", {name: "34,000"})).toHaveCount(3);
        await expect(page.locator("[aria-label='y-axis tick label'] text")).toHaveCount(3);
        await page.goto(server.url + address({rows: [{name: "customer"}], pivot: {name: "shop"}}));
        await expect(page.getByText("would have false gaps")).toBeVisible();
        await expect(page.getByRole("columnheader")).toHaveText(["customer", "shop", "rows"]);
    });
});
