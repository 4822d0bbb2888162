"""Classes whose values are built from other values. To store another class, add a row to one of these tables."""
