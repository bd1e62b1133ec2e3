import type {VNode} from "preact";
import {useState} from "preact/hooks";

export function FileDrop({onFiles}: {onFiles: (files: File[]) => void}): VNode {
    const [isOver, setOver] = useState(false);
    const hover = (event: DragEvent): void => {
        event.preventDefault();
        setOver(event.type === "dragover");
    };
    const take = (input: HTMLInputElement): void => {
        onFiles([...(input.files ?? [])]);
        input.value = "";
    };
    return (
        <label
            class={`drop ${isOver ? "over" : ""}`}
            onDragOver={hover}
            onDragLeave={hover}
            onDrop={event => {
                hover(event);
                onFiles([...(event.dataTransfer?.files ?? [])]);
            }}
        >
            <input type="file" multiple aria-label="Data files" onChange={event => take(event.currentTarget)} />
            <strong>Drop files here, or choose them</strong>
            <small>CSV, Excel, Parquet, JSON or SQLite, of up to 4 GB each</small>
        </label>
    );
}
