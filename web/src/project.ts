// The open project, for every screen within it.
import {createContext} from "preact";
import {useContext} from "preact/hooks";
import type {Table} from "./api/project";
import type {Loaded} from "./ui/loading";

export interface Project {
    name: string;
    user: string;
    isAdmin: boolean;
    catalog: Loaded<Table[]>;
}

export const ProjectContext = createContext<Project | null>(null);

export function useProject(): Project {
    const project = useContext(ProjectContext);
    if (!project) throw new Error("No project is open.");
    return project;
}

export const modelsOf = (tables: Table[] = []): Table[] => tables.filter(table => table.kind === "model");
