import {expect} from "@playwright/test";
import {ask, button, expectRows, MODEL, test, write} from "./serving";

async function save(page) {
    await button(page, "Save…").click();
    await button(page.getByRole("dialog"), "Save").click();
}

test("a table shows its sample and its left-out files, and an uploaded file becomes one", async ({
    page,
    open,
    server,
}) => {
    await open("#/shop/model?table=sales");
    await expect(page.getByRole("gridcell", {name: "2024-01-01 00:43:00"})).toBeVisible();
    await expect(page.getByRole("row", {name: /notes\.docx/})).toContainText("left out");
    await page.getByRole("link", {name: "Add or edit"}).click();
    await page
        .getByLabel("Data files")
        .setInputFiles({name: "Goals 2024.csv", mimeType: "text/csv", buffer: Buffer.from("country,goal\nCH,77\n")});
    await save(page);
    await page.getByRole("link", {name: "goals_2024"}).click();
    await expect(page.getByRole("gridcell", {name: "77"})).toBeVisible();
    await page.getByRole("link", {name: "Add or edit"}).click();
    page.once("dialog", question => question.accept());
    await page
        .getByLabel("Data files")
        .setInputFiles({name: "Goals 2024.csv", mimeType: "text/csv", buffer: Buffer.from("country,goal\nCH,78\n")});
    await expect.poll(() => server.read("uploads/Goals 2024.csv")).toContain("78");
});

test("a drawn join and picked fields change only their own parts of the file", async ({page, open, server}) => {
    await open("#/shop/model");
    await button(page, "Join a table").click();
    await button(page, "staff").click();
    await button(page, "Join staff.shop").dragTo(button(page, "Join stores.store"));
    await button(page, "staff.name as a dimension").click();
    await button(page, "Measure sales.qty").click();
    await button(page, "sum(qty)").click();
    await expect(page.locator(".paper path")).toHaveCount(2);
    await save(page);
    await expect
        .poll(() => server.read("orders/model.json"))
        .toBe(
            MODEL.replace('"} ]', '"}, {"table": "staff", "type": "left", "on": "stores.store = staff.shop"} ]')
                .replace('"country"]', '"country","name"]')
                .replace('"sum(price)"', '"sum(price)",\n\t\t"sum_qty": "sum(qty)"'),
        );
    await page.getByRole("link", {name: "Explore"}).click();
    await expect(page.getByRole("checkbox", {name: "sum_qty"})).toBeVisible();
});

test("a mistake shows before saving, and blocks it", async ({page, open, server}) => {
    await open("#/shop/model");
    await page.getByLabel("SQL of revenue").fill("sum(prize)");
    await expect(page.getByRole("alert")).toContainText(/measures\.revenue.*prize/s);
    await expect(button(page, "Save…")).toBeDisabled();
    await button(page, "Discard").click();
    await button(page, "sales.channel as a dimension").click();
    await expect(page.getByRole("alert")).toContainText(/channel.*indexes\.json/s);
    await page.getByRole("tab", {name: "Files"}).click();
    await write(page, '{"fact": "sales", "joins": 7}', "orders/model.json");
    await page.getByRole("tab", {name: "Diagram"}).click();
    await expect(page.getByText("A file has a mistake")).toBeVisible();
    expect(server.read("orders/model.json")).toBe(MODEL);
});

test("someone else's edit is kept, and mine can be put on top of it", async ({page, open, server}) => {
    await open("#/shop/model");
    await button(page, "sales.qty as a dimension").click();
    const theirs = MODEL.replace('"month"', '"year"');
    server.put("orders/model.json", theirs);
    await save(page);
    await expect(page.getByRole("alert")).toContainText("Someone else has changed this");
    expect(server.read("orders/model.json")).toBe(theirs);
    await button(page, "Put my edits on theirs").click();
    await expect(page.getByLabel("Segment period")).toHaveValue("year");
    await save(page);
    await expect.poll(() => server.read("orders/model.json")).toBe(theirs.replace('"country"]', '"country","qty"]'));
});

test("a group is counted before it is saved, and indexes show their size and use", async ({page, open}) => {
    await open();
    await ask(page, "SELECT channel, count(*) FROM sales GROUP BY 1");
    await expect(page.locator(".route")).toContainText("Index");
    await page.getByRole("link", {name: "Model", exact: true}).click();
    await page.getByRole("tab", {name: "Indexes"}).click();
    await expect(page.getByRole("row", {name: /^all/})).toContainText(/ready.*kB1just now/);
    await button(page, "New group").click();
    for (const name of ["day", "channel", "country"])
        await button(page.getByRole("group", {name: "Dimensions to combine"}), name).click();
    await button(page.getByRole("group", {name: "In every index"}), "country").click();
    await button(page, "Done").click();
    const group = page.getByRole("row", {name: /^group day, channel, country/}).first();
    await expect(group.getByRole("cell").nth(2)).toHaveText("4");
    await save(page);
    await expect(group).toContainText("kB");
});

test("a filter and a detail index are made without the files, and answer a lookup", async ({page, open, server}) => {
    await open("#/shop/model");
    await page.getByLabel("Condition on the rows").fill("qty > 0");
    await page.getByRole("tab", {name: "Indexes"}).click();
    await button(page, "New detail index").click();
    for (const name of ["id", "qty", "city"])
        await button(page.getByRole("group", {name: "Columns to keep"}), name).click();
    await button(page, "Done").click();
    await button(page, "Edit rows").click();
    await button(page.getByRole("group", {name: "Sorted by"}), "id").click();
    await page.getByLabel("Shard column").selectOption("id");
    await button(page, "Done").click();
    await save(page);
    await expect(page.getByRole("row", {name: /^rows/})).toContainText("ready");
    expect(JSON.parse(server.read("orders/model.json")).filter).toBe("qty > 0");
    expect(JSON.parse(server.read("orders/indexes.json")).indexes.rows).toEqual({
        columns: ["id", "qty", "city"],
        sort_by: ["id"],
        shard_by: "id",
    });
    await page.getByRole("link", {name: "Ask"}).click();
    await ask(page, "SELECT qty, city FROM sales JOIN stores USING (store) WHERE id = 10 AND qty > 0");
    await expectRows(page, [
        ["qty", "city"],
        ["3", "Basel"],
    ]);
    await expect(page.locator(".route")).toContainText("Index");
});

test("a new model is made by keyboard, and tune's proposal for it is accepted", async ({page, open, server}) => {
    server.put("cities.sql", "SELECT city, sum(qty) FROM sales JOIN stores USING (store) GROUP BY 1");
    await open("#/shop/model");
    await expect(button(page, "New model")).toBeEnabled();
    await button(page, "New model").press("Enter");
    await page.keyboard.type("places");
    await page.keyboard.press("Enter");
    await expect(page.getByRole("heading", {name: "places"})).toBeVisible();
    for (const name of [
        "Join a table",
        "stores",
        "Join sales.store",
        "Join stores.store",
        "stores.city as a dimension",
        "Measure sales.qty",
        "sum(qty)",
    ])
        await button(page, name).press("Enter");
    await save(page);
    await button(page, "Tune…").click();
    await expect(page.getByRole("dialog")).toContainText("for cities.sql");
    const file = await page.locator(".diff").last().getAttribute("aria-label");
    await button(page, "Accept").click();
    await expect(page.getByText("The change is saved")).toBeVisible();
    expect(Object.values(JSON.parse(server.read(file)).indexes)).toContainEqual(
        expect.objectContaining({auto: true, dimensions: expect.arrayContaining(["city"])}),
    );
    expect(JSON.parse(server.read("places/model.json")).measures).toEqual({sum_qty: "sum(qty)"});
});
