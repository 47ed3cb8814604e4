"""The end-to-end tests that run on Fuseki as well as on the embedded store. `pytest --fuseki` runs any test there."""

_BY_FILE = {
    "cli/test_cli": ["a_session"],
    "editing/test_protege": ["a_service_class_a_context_class_and_a_rule_change_the_recommendation"],
    "ingest/test_undo": ["answers_are_as_before"],
    "playlists/test_sessions": ["a_resumed_session_goes_on_as_an_unbroken_one_would"],
    "web/test_api": [
        "an_event_with_an_id_counts_once",
        "awkward_ids_come_back_as_they_went_in",
        "create_read_update_and_delete",
    ],
}
ON_BOTH_STORES = {f"tests/{file}.py::test_{name}" for file, names in _BY_FILE.items() for name in names}
