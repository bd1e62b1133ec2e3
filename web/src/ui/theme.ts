export function applyTheme(): void {
    document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "system";
}

export function chooseTheme(theme: "light" | "dark" | null): void {
    if (theme) localStorage.setItem("theme", theme);
    else localStorage.removeItem("theme");
    applyTheme();
}
