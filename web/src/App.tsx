import type {FunctionComponent, VNode} from "preact";
import {useEffect, useErrorBoundary, useRef, useState} from "preact/hooks";
import {hasStatus, LOGGED_OUT, problemOf} from "./api/http";
import {catalog} from "./api/project";
import {currentUser, type User} from "./api/session";
import {ProjectContext} from "./project";
import {link, START, useRoute, type Route} from "./route";
import {Login} from "./start/Login";
import {Start} from "./start/Start";
import {TopBar} from "./TopBar";
import {useLoaded} from "./ui/loading";
import {Empty, ProblemNote, Shown} from "./ui/states";

type Screen = FunctionComponent<{keys: URLSearchParams}>;

const AREAS: {id: string; title: string; forAdmins?: boolean; load: () => Promise<Screen>}[] = [
    {id: "ask", title: "Ask", load: async () => (await import("./ask/Ask")).Ask},
    {id: "explore", title: "Explore", load: async () => (await import("./explore/Explore")).Explore},
    {id: "model", title: "Model", forAdmins: true, load: async () => (await import("./model/Model")).Model},
    {id: "operate", title: "Operate", forAdmins: true, load: async () => (await import("./operate/Operate")).Operate},
];

function Area({area, keys}: {area: (typeof AREAS)[number]; keys: URLSearchParams}): VNode {
    const screen = useLoaded(async () => ({Screen: await area.load()}), [area]);
    const [fault] = useErrorBoundary() as [unknown, unknown];
    if (fault)
        return (
            <main class="page">
                <ProblemNote problem={{...problemOf(fault), hint: "Load the page again."}} />
            </main>
        );
    return <Shown loaded={screen}>{({Screen}) => <Screen keys={keys} />}</Shown>;
}

function InProject({user, project, route}: {user: User; project: User["projects"][number]; route: Route}): VNode {
    const tables = useLoaded(signal => catalog(project.name, signal), [project.name]);
    const areas = AREAS.filter(each => project.admin || !each.forAdmins);
    const area = areas.find(each => each.id === (route.area || "ask"));
    useEffect(() => {
        document.title = `${area?.title ?? "Not found"} · ${project.name} · cuboidfs`;
    }, [area, project.name]);
    return (
        <ProjectContext.Provider value={{name: project.name, user: user.name, isAdmin: project.admin, catalog: tables}}>
            <TopBar user={user} project={project.name}>
                {areas.map(each => (
                    <a
                        key={each.id}
                        href={link(project.name, each.id)}
                        aria-current={each === area ? "page" : undefined}
                    >
                        {each.title}
                    </a>
                ))}
            </TopBar>
            {area ? (
                <Area key={area.id} area={area} keys={route.keys} />
            ) : (
                <Empty title="This page is not open to you">
                    <a href={link(project.name, "ask")}>Ask a question</a>
                </Empty>
            )}
        </ProjectContext.Provider>
    );
}

function Workspace({user, onProjects}: {user: User; onProjects: () => Promise<void>}): VNode {
    const route = useRoute();
    const begins = !route.project && (route.keys.has("new") || !user.projects.length);
    const project = route.project ? user.projects.find(each => each.name === route.project) : user.projects[0];
    if (project && !begins) return <InProject key={project.name} user={user} project={project} route={route} />;
    return (
        <>
            <TopBar user={user} />
            {begins && user.admin && <Start taken={user.projects.map(each => each.name)} onProjects={onProjects} />}
            {begins && !user.admin && (
                <Empty title="There is no project for you yet">An admin can begin one here.</Empty>
            )}
            {!begins && (
                <Empty title={`There is no project ${route.project}`}>
                    {user.admin && <a href={START}>Begin a project</a>}
                </Empty>
            )}
        </>
    );
}

// When a login lapses, the screen stays behind the form, so that no edit is lost.
export function App(): VNode {
    const [user, setUser] = useState<User>();
    const [needsLogin, setNeedsLogin] = useState(false);
    const lastName = useRef<string>(undefined);
    const first = useLoaded(async () => {
        try {
            setUser(await currentUser());
        } catch (cause) {
            if (!hasStatus(cause, 401)) throw cause;
            setNeedsLogin(true);
        }
        return true;
    }, []);
    useEffect(() => {
        const show = (): void => setNeedsLogin(true);
        addEventListener(LOGGED_OUT, show);
        return () => removeEventListener(LOGGED_OUT, show);
    }, []);
    lastName.current = user?.name;
    const enter = (entered: User): void => {
        if (lastName.current && lastName.current !== entered.name) return location.reload();
        setUser(entered);
        setNeedsLogin(false);
    };
    return (
        <Shown loaded={first}>
            {() => (
                <>
                    {needsLogin && <Login lapsedName={user?.name} onEnter={enter} />}
                    {user && (
                        <div class="app" hidden={needsLogin}>
                            <Workspace user={user} onProjects={async () => setUser(await currentUser())} />
                        </div>
                    )}
                </>
            )}
        </Shown>
    );
}
