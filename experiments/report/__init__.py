"""Running studies, and writing what they find as report.html, results.json and figures."""
