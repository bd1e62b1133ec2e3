// Where the workbench is: #/PROJECT/AREA?KEY=VALUE. The address holds all that is needed to reopen a screen.
import {useEffect, useState} from "preact/hooks";

export interface Route {
    project: string;
    area: string;
    keys: URLSearchParams;
}

export function link(project: string, area: string, keys: Record<string, string> = {}): string {
    const query = new URLSearchParams(keys).toString();
    return `#/${encodeURIComponent(project)}/${area}${query && `?${query}`}`;
}

export const START = "#/?new";

export function go(address: string): void {
    location.hash = address;
}

// As go(), but Back does not return here.
export const redirect = (address: string): void => location.replace(address);

function currentRoute(): Route {
    const [, project = "", area = "", query = ""] = /^#\/([^/?]*)\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
    return {project: new URLSearchParams(`p=${project}`).get("p") ?? "", area, keys: new URLSearchParams(query)};
}

export function useRoute(): Route {
    const [route, setRoute] = useState(currentRoute);
    useEffect(() => {
        const update = (): void => setRoute(currentRoute());
        addEventListener("hashchange", update);
        return () => removeEventListener("hashchange", update);
    }, []);
    return route;
}
