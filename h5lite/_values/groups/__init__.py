"""Values that hold other values: mappings, mixed lists and attributes."""
