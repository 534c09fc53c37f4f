// htmx is loaded as a classic script, before every module.
declare const htmx: typeof import("htmx.org").default;
