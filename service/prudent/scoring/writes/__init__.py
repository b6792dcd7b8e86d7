"""The use cases that change something. Each checks everything before it changes anything."""
