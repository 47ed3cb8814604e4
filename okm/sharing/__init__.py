"""How several okm processes share one SPARQL server.

The server holds the workspace, and each process reads from a local replica (`okm.workspace.shared`). To write, a
process takes the `lease`, catches up, and sends one conditional update (`server_commits`). The update leaves a patch
(`patches`), which the other processes apply when they poll the `server_state`. A process that cannot catch up by
patches makes a `graph_download`. `comparison` finds edits that were made past okm, and `compaction` frees disk space.
"""
