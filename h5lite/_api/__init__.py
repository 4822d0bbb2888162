"""The h5_* functions and the handles. They are thin, and hold the user documentation."""
