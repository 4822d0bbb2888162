"""Python values to typed plans and back. No layer below knows pandas."""
