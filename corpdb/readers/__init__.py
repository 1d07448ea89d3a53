"""Users' files in, batches of texts and tables out."""
