"""Each company's contact address, with the page that shows it."""
