"""Any object in a file: its path, attributes, references and labels, and plans for new ones. Only reads."""
