// How soon the first page takes keys, and how smoothly the grid scrolls, each beside what the browser does without it.
import {expect} from "@playwright/test";
import {ask, test} from "./serving";

const ROUNDS = 9;
const FRAMES = 600;

const percentile = (values, share) => values.toSorted((a, b) => a - b)[Math.floor(share * (values.length - 1))];

test("the first page", async ({browser, context, open, server}) => {
    await open();
    const storageState = await context.storageState();
    // Each visit has a new profile, and so an empty cache.
    const visit = async (path, whenShown) => {
        const page = await browser.newPage({storageState});
        await page.goto(server.url + path, {waitUntil: "commit"});
        const shown = await page.waitForFunction(whenShown);
        const ms = await shown.jsonValue();
        const bytes = await page.evaluate(() =>
            performance.getEntries().reduce((total, entry) => total + (entry.transferSize ?? 0), 0),
        );
        await page.close();
        return {ms, bytes};
    };
    const [own, plain] = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
        plain.push(await visit("healthz", () => document.querySelector("pre") && performance.now()));
        own.push(
            await visit(
                "",
                () =>
                    document.querySelector(".editor")?.shadowRoot?.querySelector("[contenteditable]") &&
                    performance.now(),
            ),
        );
    }
    const [ms, plainMs] = [own, plain].map(visits =>
        percentile(
            visits.map(each => each.ms),
            0.5,
        ),
    );
    console.log(
        `${(own[0].bytes / 1000).toFixed(0)} KB; the editor is there after ${ms.toFixed(0)} ms, ` +
            `${(ms / plainMs).toFixed(1)}x a line of plain text (${plainMs.toFixed(0)} ms)`,
    );
});

test("scrolling 100,000 rows", async ({page, open}) => {
    await open();
    await ask(page, "SELECT sales.*, n FROM sales, range(40) t(n)");
    await expect(page.locator(".route")).toContainText("the first 100,000 rows");
    const timeFrames = pixels =>
        page.getByRole("grid").evaluate(
            async (grid, [step, count]) => {
                const times = [];
                for (let last = await new Promise(requestAnimationFrame); times.length < count;) {
                    grid.scrollTop += step;
                    const now = await new Promise(requestAnimationFrame);
                    times.push(now - last);
                    last = now;
                }
                return times;
            },
            [pixels, FRAMES],
        );
    const [still, moving] = [await timeFrames(0), await timeFrames(1000)];
    expect(await page.getByRole("grid").evaluate(grid => grid.scrollTop)).toBe(1000 * FRAMES);
    for (const share of [0.5, 0.95]) {
        const [ms, stillMs] = [percentile(moving, share), percentile(still, share)];
        console.log(`p${100 * share} of frames: ${ms.toFixed(1)} ms, ${(ms / stillMs).toFixed(2)}x a still page's`);
    }
});
