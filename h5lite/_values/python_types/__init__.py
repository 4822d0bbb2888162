"""One module for each kind of element. A kind turns an array into cells, and cells back into that array."""
