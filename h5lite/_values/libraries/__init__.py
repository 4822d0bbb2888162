"""How edits reach the conventions of the libraries whose objects they touch."""
