"""One module a format. Each has `opened(path, choices)`, a context that gives a `Stored`."""
