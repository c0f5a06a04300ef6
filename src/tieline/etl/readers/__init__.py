"""One module or folder per file format. Readers turn bytes into batches and know no database."""
