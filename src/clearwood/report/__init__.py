"""From the workflow's findings to sentences, charts and a page."""
