import {get, post, send} from "./http";

export interface User {
    name: string;
    admin: boolean; // of the server: may begin projects
    projects: {name: string; admin: boolean}[];
}

const ADDRESS = "api/v1/session";

export const currentUser = (): Promise<User> => get(ADDRESS);
export const logIn = (name: string, password: string): Promise<User> => post(ADDRESS, {name, password});
export const logOut = (): Promise<Response> => send(ADDRESS, {method: "DELETE"});
