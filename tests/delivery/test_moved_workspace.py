"""Media that lie inside a workspace move with it."""

import shutil

import okm
from okm.operations.backups import restore


def delivered(engine, item):
    results = engine.recommend_contents("ada", method="okm", limit=100).results
    return next((engine.media_file(result.delivery) for result in results if result.id == item), None)


def test_media_inside_move_with_the_workspace_and_those_outside_stay(tmp_path, generated, write):
    old, new, outside = tmp_path / "old", tmp_path / "new", tmp_path / "outside"
    for folder, item in ((old / "my media", "inner"), (outside, "outer")):
        table = write(f"{folder}/variants.csv", f"item,modality,url\n{item},audio,tone.wav")
        shutil.copy(generated / "tone.wav", folder)
        with okm.open(old) as engine:
            engine.import_files("variants", table)
    with okm.open(old) as engine:
        engine.backup(tmp_path / "backup.zip")
    restore(tmp_path / "backup.zip", tmp_path / "restored")
    with okm.open(tmp_path / "restored") as engine:
        assert delivered(engine, "inner") == old / "my media/tone.wav"

    old.rename(new)
    with okm.open(new) as engine:
        assert delivered(engine, "inner") == new / "my media/tone.wav"
        assert delivered(engine, "outer") == outside / "tone.wav"
        with engine.workspace.scratch() as copy:
            assert delivered(type(engine)(copy), "inner") == new / "my media/tone.wav"
        assert not engine.import_files("variants", new / "my media/variants.csv").created
        assert engine.media_roots() == [new / "my media", outside]
        engine.forget_media_root(new / "my media")
        assert engine.media_roots() == [outside]


def test_media_inside_a_workspace_of_the_first_release_are_found_after_a_move(released_engine, released_folder):
    assert delivered(released_engine, "tone") == released_folder / "media/tone.wav"
