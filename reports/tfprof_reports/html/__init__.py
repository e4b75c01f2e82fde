"""From a page's Markdown to HTML, with the templates, scripts and style sheet."""
