"""The thread pool, the progress count and interrupts. Nothing here knows of files."""
