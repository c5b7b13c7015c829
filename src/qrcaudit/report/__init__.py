"""One format-neutral document, its figures, and the HTML, LaTeX and PDF renderers."""
