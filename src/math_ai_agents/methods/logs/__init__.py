"""What a log proves. `docs/auditing.md` derives each guarantee.

A *pair* is a logged state–action pair. Its *outcomes* are the distinct (next state, terminated)
that followed it. A pass over a log goes straight through its columns, which may be larger than
memory. Beside the outcomes, it keeps a few bytes for each step and a few numbers for each episode.
"""
