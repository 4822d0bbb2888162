"""The one way in which a stored type comes to hold new cells: as it is, or widened exactly, block by block."""
