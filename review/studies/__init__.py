"""Staff interface for listening studies: configuration, imports, results and reports."""
