"""Games in SQLite. The record is the truth; everything else can be derived from it again."""
