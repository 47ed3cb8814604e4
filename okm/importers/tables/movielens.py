"""A MovieLens data set as GroupLens ships it (Harper and Konstan 2015): the folder, or its zip archive."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from zipfile import is_zipfile

from okm.errors import InputError
from okm.importers import Importer
from okm.importers.import_batch import ImportBatch
from okm.importers.tables import events, items, table_columns, users
from okm.importers.tables.column_mapping import with_usual_names
from okm.tables import Table
from okm.tables.cells import Wanted
from okm.tables.delimited import read_delimited
from okm.tables.packing import Archive, content_of
from okm.tables.size_check import check_text_size
from okm.tables.text import decoded

SERVICE = "Movies"
_MOVIES, _RATINGS = ("id", "title", "genre"), ("user", "item", "rating", "time")
# The flags of ml-100k's u.item, in order.
_GENRES = (
    *("unknown", "Action", "Adventure", "Animation", "Children's", "Comedy", "Crime", "Documentary", "Drama"),
    *("Fantasy", "Film-Noir", "Horror", "Musical", "Mystery", "Romance", "Sci-Fi", "Thriller", "War", "Western"),
)
# What the codes in ml-1m's users.dat stand for, by its README.
_AGES = {"1": "under 18", "18": "18-24", "25": "25-34", "35": "35-44", "45": "45-49", "50": "50-55", "56": "56+"}
_OCCUPATIONS = (
    *("other", "academic/educator", "artist", "clerical/admin", "college/grad student", "customer service"),
    *("doctor/health care", "executive/managerial", "farmer", "homemaker", "K-12 student", "lawyer", "programmer"),
    *("retired", "sales/marketing", "scientist", "self-employed", "technician/engineer", "tradesman/craftsman"),
    *("unemployed", "writer"),
)
_NO_GENRE = ("(no genres listed)", "unknown")
_YEAR = re.compile(r"\((\d{4})[-–\d]*\)+\s*$")


class _Layout(NamedTuple):
    ratings: str
    movies: str
    users: str | None = None
    movie_columns: tuple[str, ...] = _MOVIES
    user_columns: tuple[str, ...] = ()


_LAYOUTS = (
    _Layout("ratings.csv", "movies.csv"),
    _Layout("ratings.dat", "movies.dat", "users.dat", _MOVIES, ("id", "gender", "age_group", "occupation", "zip")),
    _Layout(
        "u.data",
        "u.item",
        "u.user",
        ("id", "title", "released", "on_video", "url", *_GENRES),
        ("id", "age", "gender", "occupation", "zip"),
    ),
)


def read(batch: ImportBatch, path: Path) -> None:
    if path.is_dir():
        # Unpacking the archive into a folder of its own name leaves the files one level down.
        inner = (file for pattern in ("*", "*/*") for file in sorted(path.glob(pattern)) if file.is_file())
        _add(batch, path, [file.relative_to(path).as_posix() for file in inner], lambda file: content_of(path / file))
    elif is_zipfile(path) or (path.suffix.lower() == ".zip" and path.exists()):
        with closing(Archive(path.name, path)) as archive:
            _add(batch, path, archive.files, archive.read)
    else:
        cause = "it is one file" if path.exists() else "no such folder"
        raise InputError(f"{path}: {cause}; give the folder that holds the ratings and the movies, or its zip archive")


def _add(batch: ImportBatch, path: Path, files: Collection[str], content: Callable[[str], bytes]) -> None:
    layout, folder = _layout(path, files)
    batch.options = replace(batch.options, service=batch.options.service or SERVICE, match=None)

    def table(name: str, names: tuple[str, ...], aliases: dict[str, str]) -> Table:
        batch.advance(f"reading {name}", 0.02)
        wanted, file = Wanted(frozenset([*names, *aliases])), content(str(folder / name))
        check_text_size(name, file, wanted)
        text, _ = decoded(name, file)
        if not name.endswith(".csv"):
            # These have no header and no quoting.
            text = text.replace('"', '""').replace("::" if name.endswith(".dat") else "|", "\t")
            text = re.sub(r'[^\t\n"]*+"[^\t\n]*', r'"\g<0>"', text) if '"' in text else text
            wanted = wanted._replace(columns=names)
        found = Table(name, read_delimited(name, text, wanted), known=wanted.known, missing=_NO_GENRE)
        batch.report.rows += len(found)
        return table_columns.reported(batch, with_usual_names(found, aliases))

    ratings = table(layout.ratings, _RATINGS, events.ALIASES)
    items.add(batch, _movies(table(layout.movies, layout.movie_columns, items.ALIASES)))
    if layout.users and str(folder / layout.users) in files:
        people = table(layout.users, layout.user_columns, {}).renamed({"zip": "-"})
        jobs = {str(code): job for code, job in enumerate(_OCCUPATIONS)}
        people = people.respelled("age_group", lambda code: _AGES.get(code, code))
        users.add(batch, people.respelled("occupation", lambda code: jobs.get(code, code)))
    table_columns.require(ratings, "rating")
    events.add(batch, ratings)
    batch.report.roles.clear()
    if unread := [name for name in ("tags.csv", "tags.dat", "links.csv") if str(folder / name) in files]:
        batch.report.note(f"{' and '.join(unread)}: not imported")


def _layout(path: Path, files: Collection[str]) -> tuple[_Layout, PurePosixPath]:
    def found() -> Iterator[tuple[_Layout, PurePosixPath]]:
        for file in map(PurePosixPath, files):
            for layout in _LAYOUTS:
                if file.name == layout.ratings and str(file.with_name(layout.movies)) in files:
                    yield layout, file.parent

    sets = list(found())
    sets = [(layout, folder) for layout, folder in sets if not folder.parts][:1] or sets
    if len(sets) > 1:
        raise InputError(f"{path}: it holds several data sets ({', '.join(str(at) for _, at in sets)}); name one")
    if not sets:
        pairs = ", or ".join(f"{layout.ratings} and {layout.movies}" for layout in _LAYOUTS)
        raise InputError(f"{path}: this is no MovieLens data set; it needs {pairs}")
    return sets[0]


def _movies(table: Table) -> Table:
    years = [found[1] if (found := _YEAR.search(title or "")) else "" for title in table.ids("title")]
    if "genre" not in table.columns and "Action" in table.headers.values():
        flags = zip(*(table.texts(table.column(genre)) for genre in _GENRES), strict=True)
        genres = [tuple(genre for genre, flag in zip(_GENRES, row, strict=True) if flag == "1") for row in flags]
        table = table.renamed(dict.fromkeys(["released", "on_video", "url", *_GENRES], "-"))
        table = table.with_column("genre", "genre", genres)
    return table.with_column("year", "year", years)


IMPORTER = Importer(read, ())
