import {expect} from "@playwright/test";
import {ask, button, test} from "./serving";

test("segments are dropped, built and merged, and the jobs are followed", async ({page, open}) => {
    await open("#/shop/operate");
    await button(page, "2024-02: ready").click();
    await button(page, "Drop…").click();
    await button(page, "Drop").click();
    await button(page, "2024-02: dropped").click();
    await button(page, "Build").click();
    await expect(page.getByRole("row", {name: /build segment=2024-02/})).toContainText("done");
    await button(page, "2024-02: ready").click();
    await button(page, "2024-01: ready").click();
    await button(page, "Merge").click();
    const [merged, march] = [button(page, "2024-01..2024-02: ready"), button(page, "2024-03: ready")];
    await expect(merged).toBeVisible();
    expect((await merged.boundingBox()).width / (await march.boundingBox()).width).toBeCloseTo(60 / 31, 1);
});

test("a running job shows its progress, and is cancelled", async ({page, open, server}) => {
    await open("#/shop/operate");
    await expect(button(page, "2024-01: ready")).toBeVisible();
    const slow = "sum(list_sum(list_transform(range(2000 + id), lambda n: length(md5(n::VARCHAR)))))";
    server.put("orders/model.json", server.read("orders/model.json").replace("sum(price)", slow));
    await expect(page.getByRole("progressbar")).toBeVisible();
    await button(page, "Cancel").click();
    await expect(page.getByRole("region", {name: "Jobs"})).toContainText("cancelled");
});

test("hit rate, latency, storage and misses follow from what was asked", async ({page, open}) => {
    await open();
    for (const [column, route] of [
        ["channel", "Index"],
        ["qty", "Source"],
    ]) {
        await ask(page, `SELECT ${column}, count(*) FROM sales GROUP BY 1`);
        await expect(page.locator(".route")).toContainText(route);
    }
    await page.getByRole("link", {name: "Operate"}).click();
    await expect(page.locator(".figures")).toContainText(/Recent queries2Hit rate50%.*Indexes take[\d.]+ kB/);
    for (const name of ["Hit rate over time", "Latency over time"])
        await expect(page.getByRole("img", {name}).locator("circle").first()).toBeVisible();
    await expect(page.getByRole("region", {name: "Costliest misses"}).getByRole("row").nth(1)).toContainText(
        /SELECT qty.*qty/,
    );
    await button(page, "Profile").first().click();
    await expect(page.getByRole("group", {name: "Flame graph"})).toContainText("table scan");
});

test.describe("with a shared store", () => {
    test.use({isNode: true});

    test("the nodes are listed, and a saved query is not taken for their list", async ({page, open, server}) => {
        await open("#/shop/operate");
        const nodes = page.getByRole("region", {name: "Nodes"});
        await expect(nodes.getByRole("row").nth(1)).toContainText(/^firstbuilder\d+just now/);
        server.put("nodes.sql", "SELECT 1 AS node");
        await expect(nodes).toBeHidden();
    });
});
