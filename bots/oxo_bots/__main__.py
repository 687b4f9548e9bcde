"""`python -m oxo_bots NAME` starts a house bot without loading the command line."""

import sys

from oxo_bots.house import ANALYST, HOUSE_BOTS, run_house_bot

if len(sys.argv) != 2 or sys.argv[1] not in (*HOUSE_BOTS, ANALYST):
    sys.exit(f"name one house bot: {', '.join(HOUSE_BOTS)}")
run_house_bot(sys.argv[1])
