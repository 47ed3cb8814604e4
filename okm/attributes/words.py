"""Splits texts into words, in any script."""

import polars as pl

MOST_WORDS = 32
"""Of a longer text the longest words are kept, since those are the rarest in any language."""

_MOST_CHARACTERS = 2_000
# These scripts put no spaces between words, or join particles on. Each pair of neighbouring characters is a word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_PAIR = rf"[{_UNSPACED}]{{2}}"
_FIRST_OF_A_RUN = rf"[{_UNSPACED}]([{_UNSPACED}]*)"
_WORD = rf"[\p{{L}}\p{{M}}&&[^{_UNSPACED}]]{{3,40}}"
_MARKUP = r"<[a-z/][^<>]*>|https?://\S+|&[a-z]+;"
# In a large catalogue a common word counts for little anyway. In a small one it can look rare.
_STOP_WORDS = """
    about after again against all also and another any are back because become becomes been before being between both
    but can could did does down during each even ever every find finds for from get gets had has have her here herself
    him himself his how however into its just make makes more most much must new not now off once one only other our
    out over own same she should some soon such take takes than that the their them themselves then there these they
    this those three through too two under until upon very was were what when where which while who whom whose why will
    with without would you your
    aber als auch auf aus das dem den der des ein eine einem einen einer für ist mit nach nicht sich sie über und von
    aux avec dans est les par pour que qui son sur une con del las los para por una che della per een het van
""".split()  # noqa: SIM905


def words_of(texts: pl.DataFrame) -> pl.DataFrame:
    """Replace the column `value` by each of its distinct words, one to a row. Equal other columns are one text."""
    keys = [name for name in texts.columns if name != "value"]
    text = pl.col("value").str.head(_MOST_CHARACTERS).str.normalize("NFKC").str.to_lowercase()
    texts = texts.with_columns(text.str.replace_all(_MARKUP, " "))
    found = [texts.with_columns(pl.col("value").str.extract_all(_WORD))]
    unspaced = texts.filter(pl.col("value").str.contains(_PAIR))
    if len(unspaced):
        shifted = pl.col("value").str.replace_all(_FIRST_OF_A_RUN, " $1")
        found += [unspaced.with_columns(each.str.extract_all(_PAIR)) for each in (pl.col("value"), shifted)]
    words = pl.concat(found).explode("value").drop_nulls("value").filter(~pl.col("value").is_in(_STOP_WORDS)).unique()
    is_long = pl.len().over(keys) > MOST_WORDS
    longest = words.filter(is_long).sort(-pl.col("value").str.len_chars().cast(pl.Int32), pl.col("value").hash())
    return pl.concat([words.filter(~is_long), longest.filter(pl.int_range(pl.len()).over(keys) < MOST_WORDS)])
