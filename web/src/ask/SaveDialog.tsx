import type {VNode} from "preact";
import {useState} from "preact/hooks";
import {write} from "../api/files";
import {useProject} from "../project";
import {Field} from "../ui/controls";
import {Dialog} from "../ui/Dialog";
import {useAction} from "../ui/loading";
import {ownFolder} from "./saved";

// The mount gives such a file no results.
const RESERVED = /(^|\/)(result|project|model|indexes|acl|history)$|\.(plan|excel)$/;

export function SaveDialog({
    sql,
    onSaved,
    onClose,
}: {
    sql: string;
    onSaved: (file: string) => void;
    onClose: () => void;
}): VNode {
    const project = useProject();
    const [name, setName] = useState("");
    const [isShared, setShared] = useState(project.isAdmin);
    const stem = name.trim().replace(/\.sql$/, "");
    const file = `${isShared ? "" : `${ownFolder(project.user)}/`}${stem}.sql`;
    const save = useAction(async () => {
        if (RESERVED.test(stem)) throw new Error(`The name ${stem} is reserved. Choose another.`);
        await write(`${project.name}/${file}`, sql.endsWith("\n") ? sql : `${sql}\n`, null);
        onSaved(file);
    });
    return (
        <Dialog title="Save the query" verb="Save" action={save} onClose={onClose}>
            <Field
                label="Name"
                value={name}
                onInput={setName}
                pattern="[^.\/~]((?!\/\.).)*"
                help={stem && `It becomes the file ${project.name}/${file}.`}
                required
                autofocus
            />
            {project.isAdmin && (
                <label class="row">
                    <input type="checkbox" checked={isShared} onChange={() => setShared(!isShared)} />
                    Everyone in the project sees it
                </label>
            )}
        </Dialog>
    );
}
