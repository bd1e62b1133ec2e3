// Bundles the workbench into one file, which server/http/assets.c puts into the program and whose layout it describes.
import {build} from "esbuild";
import {mkdirSync, readdirSync, readFileSync, writeFileSync} from "node:fs";
import {basename} from "node:path";
import {gzipSync} from "node:zlib";

const {outputFiles, metafile} = await build({
    entryPoints: ["src/main.tsx"],
    outdir: "assets",
    entryNames: "[name]-[hash]",
    chunkNames: "[name]-[hash]",
    format: "esm",
    target: "es2022",
    mainFields: ["module", "main"],
    legalComments: "none",
    bundle: true,
    splitting: true,
    minify: true,
    metafile: true,
    write: false,
});

function licences(): string {
    const folders = Object.keys(metafile.inputs).flatMap(
        path => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [],
    );
    return [...new Set(folders)]
        .flatMap(folder =>
            readdirSync(folder)
                .filter(name => /^licen[cs]e/i.test(name))
                .map(name => `${folder}/${name}`),
        )
        .map(path => `== ${path.replace("node_modules/", "")}\n\n${readFileSync(path, "utf8")}`)
        .join("\n\n");
}

const names = outputFiles.map(file => basename(file.path));
const page = readFileSync("src/index.html", "utf8").replace(/main\.(js|css)/g, (_, suffix: string) =>
    String(names.find(name => name.startsWith("main-") && name.endsWith(suffix))),
);
const files = new Map<string, Uint8Array>([
    ["index.html", Buffer.from(page)],
    ["icon.svg", readFileSync("src/icon.svg")],
    ["licences.txt", Buffer.from(licences())],
    ...outputFiles.map(file => [basename(file.path), file.contents] as const),
]);
const entry = (name: string, bytes: Uint8Array): Uint8Array[] => [Buffer.from(`${name}\0${bytes.length}\0`), bytes];

mkdirSync("../build/web", {recursive: true});
writeFileSync(
    "../build/web/assets",
    Buffer.concat(
        [...files].flatMap(([name, bytes]) => [
            ...entry(name, bytes),
            ...entry(`${name}.gz`, gzipSync(bytes, {level: 9})),
        ]),
    ),
);
