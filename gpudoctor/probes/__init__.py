"""Facts about the kernel's live objects and their files. Probes only read."""
