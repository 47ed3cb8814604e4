"""Getting data in and out again: recording events, running an import, and undoing one."""
