"""What each style looks like.

A colour on the terminal's own background is a mid-tone, which shows on both white and black.
Whatever sets a background sets the text's colour too.
"""

PALETTE = {
    "dim": "#808080",
    "strong": "bold",
    "error": "#d70000 bold",
    "advice": "#008700 bold",
    "x": "#d75f00 bold",
    "o": "#0087d7 bold",
    "won-x": "bg:#ffd7af #875f00",
    "won-o": "bg:#afd7ff #005f87",
    "seat0": "#af5fd7 bold",
    "seat1": "#00875f bold",
    "special": "#af8700",
    "open": "#00af00 bold",
    "legal": "bg:#afd787 #000000",
    "latest": "bg:#ffd700 #000000 bold",
    "hinted": "bg:#008700 #ffffff bold underline",
    "current": "reverse",
    "hurry": "bg:#d70000 #ffffff bold",
    "blue-card": "#0087d7",
    "brown-card": "#af5f00",
}
