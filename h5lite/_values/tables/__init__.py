"""Values with named columns: frames and structured arrays."""
