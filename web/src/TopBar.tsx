import type {ComponentChildren, VNode} from "preact";
import {logOut, type User} from "./api/session";
import {link, START} from "./route";
import {useAction} from "./ui/loading";
import {Menu} from "./ui/Menu";
import {ProblemNote} from "./ui/states";
import {chooseTheme} from "./ui/theme";

export function TopBar({user, project, children}: {user: User; project?: string; children?: ComponentChildren}): VNode {
    const leave = useAction(async () => {
        await logOut();
        sessionStorage.clear();
        location.replace(location.pathname);
    });
    return (
        <>
            <header class="top">
                <img src="assets/icon.svg" alt="cuboidfs" width="22" height="22" />
                <Menu label={project ?? "cuboidfs"} name="Project" look="quiet strong">
                    {user.projects.map(({name}) => (
                        <a key={name} href={link(name, "ask")} aria-current={name === project}>
                            {name}
                        </a>
                    ))}
                    {user.admin && <a href={START}>New project…</a>}
                </Menu>
                <nav aria-label="Areas">{children}</nav>
                <Menu label={user.name} name="Account" look="quiet">
                    <button onClick={() => chooseTheme("light")}>Light</button>
                    <button onClick={() => chooseTheme("dark")}>Dark</button>
                    <button onClick={() => chooseTheme(null)}>As the system</button>
                    <hr />
                    <a href="assets/licences.txt" target="_blank">
                        Licences
                    </a>
                    <button onClick={() => leave.run()}>Log out</button>
                </Menu>
            </header>
            <ProblemNote problem={leave.problem} />
        </>
    );
}
