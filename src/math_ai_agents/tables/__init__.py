"""Files and frames to typed columns, as people really save them.

    table = open_table("runs.csv", schema)
    for batch in table.batches():
        rewards = numbers.read(batch["reward"])

Each format has one reader, which gives a `Source` of raw cells. A `Schema` says which headings
mean which columns. `Names`, `Numbers` and `Slice.flags` then give the cells their meaning,
so that neither the format nor the size of a file can change it.
"""
