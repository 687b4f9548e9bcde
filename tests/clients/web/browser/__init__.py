"""The tests that need Chromium. They are a package so that they can share one browser."""
