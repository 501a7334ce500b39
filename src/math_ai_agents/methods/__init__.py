"""The mathematics: plain functions of arrays, with no files, prose or plots."""
