"""One module for each form that cells take in a file: numbers, text, codes and runs. Each stores and fetches."""
