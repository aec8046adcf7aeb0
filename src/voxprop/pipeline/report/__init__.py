"""Sections of a report: `section(results, **options)` returns Markdown."""
