"""The default method. It scores a few hundred candidates by a weighted sum of features.

A batch of requests goes through these stages, each a compiled loop over the requests. `ranker.py` runs them.

    user_history.py   reads each user's latest events, and compares their situations with the request's
    patterns.py       finds the user's own rules, such as the news on the train
    candidates.py     collects the items that the features propose
    features/         one file for each feature: its columns of the matrix, and the text of its reason
    shortlist.py      keeps the candidates that lead by the first few features, for the others to read
    scoring.py        multiplies the matrix by the weights
    precedence.py     raises what a pattern calls for above the rest
    reasons.py        says which features counted most, for the results alone

`batch.py` has the data that the stages share. `fitting.py` runs the same stages on past events to fit the weights.
`serving.py` adds stated preferences and other methods, and makes the whole a method.
"""
