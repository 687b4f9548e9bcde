"""The tests of reports that need Chromium. They are a package so that they share one browser."""
