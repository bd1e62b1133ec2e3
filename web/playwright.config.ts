import {defineConfig} from "@playwright/test";
import {execSync} from "node:child_process";

export default defineConfig({
    testDir: "tests",
    projects: [{name: "tests"}, {name: "bench", testMatch: "*.bench.ts"}],
    outputDir: "../build/web/results",
    reporter: "list",
    workers: 1,
    timeout: 90_000,
    expect: {timeout: 20_000},
    use: {
        viewport: {width: 1360, height: 850},
        actionTimeout: 20_000,
        launchOptions: {
            executablePath: process.env.CHROMIUM ?? execSync("command -v chromium").toString().trim(),
            args: ["--disable-quic"],
        },
    },
});
