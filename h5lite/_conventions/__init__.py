"""One module or folder for each library whose files h5lite understands."""
