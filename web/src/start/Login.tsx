import type {VNode} from "preact";
import {useEffect, useRef, useState} from "preact/hooks";
import {logIn, type User} from "../api/session";
import {Field} from "../ui/controls";
import {useAction} from "../ui/loading";
import {ProblemNote} from "../ui/states";

export function Login({lapsedName, onEnter}: {lapsedName?: string; onEnter: (user: User) => void}): VNode {
    const [name, setName] = useState(lapsedName ?? "");
    const [password, setPassword] = useState("");
    const form = useRef<HTMLFormElement>(null);
    const enter = useAction(async () => onEnter(await logIn(name, password)));
    useEffect(() => form.current?.querySelectorAll("input")[lapsedName ? 1 : 0]?.focus(), [lapsedName]);
    return (
        <main class="login">
            <form
                ref={form}
                class="card stack"
                onSubmit={event => {
                    event.preventDefault();
                    enter.run();
                }}
            >
                <h1>
                    <img src="assets/icon.svg" alt="" width="28" height="28" /> cuboidfs
                </h1>
                {lapsedName && <p>Your login has ended. Log in to go on where you were.</p>}
                <Field label="Name" value={name} onInput={setName} autocomplete="username" required />
                <Field
                    label="Password"
                    kind="password"
                    value={password}
                    onInput={setPassword}
                    autocomplete="current-password"
                    required
                />
                <ProblemNote problem={enter.problem} />
                <button class="primary" disabled={enter.isBusy}>
                    Log in
                </button>
                {!lapsedName && (
                    <small>
                        A server prints the password of admin at its first start. <code>cuboidfs user add</code> makes
                        other users.
                    </small>
                )}
            </form>
        </main>
    );
}
