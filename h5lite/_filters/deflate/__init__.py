"""Writing deflate (RFC 1951) quickly, at about the size that zlib would give."""
