"""The tables, and typed functions that read and change them, a module for each subject."""
