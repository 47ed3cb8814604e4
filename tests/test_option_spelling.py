import pytest

from okm.errors import InputError
from okm.option_spelling import in_python, on_the_command_line, options_spelled, over_http, spelled
from okm.web import create_app
from tests.web.conftest import Caller


@pytest.mark.parametrize(
    ("written", "python", "http"),
    [
        ("rename one with --map 'A B=user'", "rename one with map={'A B': 'user'}", "rename one with `map.A B=user`"),
        ("give --timezone.", "give timezone=.", "give the parameter `timezone`."),
        ("as --rating-scale 1:10, or", "as rating_scale=(1, 10), or", "as `rating_scale=1:10`, or"),
        ("or --missing 0,NA if", "or missing=['0', 'NA'] if", "or `missing=0,NA` if"),
        ("use --match title", "use match='title'", "use `match=title`"),
        ("(or --month-first)", "(or day_first=False)", "(or `day_first=false`)"),
        ("the user's rows: --user ID, one's own", "the user's rows: user='ID', one's own", None),
        ("--folds 5", "folds=5", "`folds=5`"),
    ],
)
def test_each_interface_reads_an_option_in_its_own_spelling(written, python, http):
    for spelling, wanted in ((on_the_command_line, written), (in_python, python), (over_http, http)):
        with options_spelled(spelling):
            assert wanted is None or str(InputError(written)) == spelled(spelled(written)) == wanted


@pytest.mark.parametrize(
    "message", ["no item 'see --map too'", 'no item "it\'s --map"', "run `okm refresh --files`", "a--map.csv: empty"]
)
def test_the_users_text_and_whole_commands_stay_as_they_are(message):
    assert spelled(message) == message


def test_a_refusal_and_a_note_follow_the_interface(engine, load, write, cli):
    with pytest.raises(InputError, match=r"rename one with map=\{'THEIRS': 'user'\}"):
        load("events", "who,item\nu,a")
    assert "--map 'THEIRS=user'" in cli("import", "events", write("e.csv", "who,item\nu,a"), status=1).stderr
    call = Caller(create_app(engine, admin_token="t" * 20), "t" * 20)
    assert "`map.THEIRS=user`" in call("POST imports", "who,item\nu,a", kind="events", status=400).json["detail"]
    notes = call("POST imports", "id,genre\na,x;y\nb,x;z\nc,y", kind="items").json["notes"]
    assert any("`separator=" in note for note in notes)
