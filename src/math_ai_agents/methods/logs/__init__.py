"""What a log proves. `docs/auditing.md` derives each guarantee.

A *row* is a logged (state, action), stored as a world's pair is. Its *outcomes* are the distinct
(next state, terminated) that followed it. Every pass over a log goes a chunk at a time, in memory
that grows with the number of outcomes and not with the number of steps.
"""
